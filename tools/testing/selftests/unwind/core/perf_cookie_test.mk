# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/perf_cookie_test: $(addprefix $(OUTPUT)/,builder.o code.o jit.o session.o truth.o)
