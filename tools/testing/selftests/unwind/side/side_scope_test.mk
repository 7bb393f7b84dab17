# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/side_scope_test: $(addprefix $(OUTPUT)/,builder.o code.o session.o side.o)
