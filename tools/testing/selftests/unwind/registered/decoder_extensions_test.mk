# SPDX-License-Identifier: GPL-2.0
decoder_extensions_test.helpers := builder sframe
$(OUTPUT)/decoder_extensions_test: private CFLAGS += $(SFRAME_INCLUDES)

# The program includes that source file as if it were a header.
$(OUTPUT)/decoder_extensions_test: core/decoder_test.c
$(OUTPUT)/decoder_extensions_test: private LOCAL_HDRS += core/decoder_test.c
