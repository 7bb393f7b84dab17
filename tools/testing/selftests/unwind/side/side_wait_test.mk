# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/side_wait_test: $(addprefix $(OUTPUT)/,builder.o code.o session.o side.o tracefs.o)
