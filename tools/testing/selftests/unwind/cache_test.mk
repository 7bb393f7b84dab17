# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/cache_test: side_x86_64.S $(addprefix $(OUTPUT)/,builder.o jit.o session.o side.o truth.o)
