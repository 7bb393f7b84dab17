# SPDX-License-Identifier: GPL-2.0
decoder_index_test.helpers := builder sframe
$(OUTPUT)/decoder_index_test: private CFLAGS += $(SFRAME_INCLUDES)
