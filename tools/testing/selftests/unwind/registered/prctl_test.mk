# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/prctl_test: $(addprefix $(OUTPUT)/,builder.o code.o jit.o truth.o)
