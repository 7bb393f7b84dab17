# SPDX-License-Identifier: GPL-2.0
prctl_stuck_test.needs := UNWIND_USER_PRCTL
prctl_stuck_test.helpers := builder code expected fuse jit session
$(OUTPUT)/prctl_stuck_test: core/tables.S | $(OUTPUT)/tables_lib-small.so
