# SPDX-License-Identifier: GPL-2.0
prctl_walk_test.needs := UNWIND_USER_PRCTL
prctl_walk_test.helpers := builder code expected jit
