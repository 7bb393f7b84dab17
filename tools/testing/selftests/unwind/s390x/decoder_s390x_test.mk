# SPDX-License-Identifier: GPL-2.0
decoder_s390x_test.helpers := builder sframe
$(OUTPUT)/decoder_s390x_test: private CFLAGS += $(SFRAME_INCLUDES)
