# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/lifecycle_test: $(addprefix $(OUTPUT)/,builder.o code.o session.o side.o stack_prog.o \
						truth.o)
