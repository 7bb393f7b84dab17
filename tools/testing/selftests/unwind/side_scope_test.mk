# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/side_scope_test: side_x86_64.S $(addprefix $(OUTPUT)/,builder.o session.o side.o)
