# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/perf_test: $(addprefix $(OUTPUT)/,session.o truth.o)
