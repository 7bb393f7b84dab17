# SPDX-License-Identifier: GPL-2.0
decoder_arm64_test.helpers := builder sframe
$(OUTPUT)/decoder_arm64_test: private CFLAGS += $(SFRAME_INCLUDES)
