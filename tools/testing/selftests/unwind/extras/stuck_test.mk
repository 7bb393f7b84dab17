# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/stuck_test: tables.S | $(OUTPUT)/tables_lib-small.so
$(OUTPUT)/stuck_test: $(addprefix $(OUTPUT)/,builder.o code.o fuse.o jit.o session.o tracefs.o \
					     truth.o)
