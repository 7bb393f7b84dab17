# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/callchain_test: $(addprefix $(OUTPUT)/,session.o truth.o)
