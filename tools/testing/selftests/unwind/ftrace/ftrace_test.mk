# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/ftrace_test: $(OUTPUT)/tracefs.o
