# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/collect_test: $(addprefix $(OUTPUT)/,builder.o code.o fuse.o jit.o session.o truth.o)
