# SPDX-License-Identifier: GPL-2.0
ftrace_stuck_test.needs := UNWIND_USER_PRCTL
ftrace_stuck_test.helpers := builder code expected fuse jit session
$(OUTPUT)/ftrace_stuck_test: core/tables.S | $(OUTPUT)/tables_lib-small.so
