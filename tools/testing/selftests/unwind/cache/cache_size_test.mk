# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/cache_size_test: $(addprefix $(OUTPUT)/,builder.o code.o jit.o truth.o)
