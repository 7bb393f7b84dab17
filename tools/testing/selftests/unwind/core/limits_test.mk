# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/limits_test: $(addprefix $(OUTPUT)/,builder.o code.o fuse.o jit.o session.o side.o \
					     stack_prog.o tracefs.o truth.o)
