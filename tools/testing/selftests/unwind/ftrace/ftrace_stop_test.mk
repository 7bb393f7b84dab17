# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/ftrace_stop_test: $(addprefix $(OUTPUT)/,session.o tracefs.o truth.o)
