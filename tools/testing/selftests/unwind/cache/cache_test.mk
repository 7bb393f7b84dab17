# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/cache_test: $(addprefix $(OUTPUT)/,builder.o code.o jit.o session.o side.o truth.o)
