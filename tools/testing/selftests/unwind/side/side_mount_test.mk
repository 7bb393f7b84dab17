# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/side_mount_test: $(addprefix $(OUTPUT)/,builder.o code.o fuse.o jit.o session.o side.o \
						 truth.o)
