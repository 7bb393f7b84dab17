# SPDX-License-Identifier: GPL-2.0
prctl_fault_test.needs := UNWIND_USER_PRCTL
prctl_fault_test.helpers := builder code expected jit session
