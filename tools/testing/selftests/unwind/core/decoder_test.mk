# SPDX-License-Identifier: GPL-2.0
decoder_test.helpers := builder sframe
$(OUTPUT)/decoder_test: private CFLAGS += $(SFRAME_INCLUDES)

# Untrusted numbers must not overflow or index out of bounds.  Traps need no library.
$(OUTPUT)/sframe.o: CFLAGS += -fsanitize=undefined -fsanitize-undefined-trap-on-error
