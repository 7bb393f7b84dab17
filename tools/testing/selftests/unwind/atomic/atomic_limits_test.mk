# SPDX-License-Identifier: GPL-2.0
atomic_limits_test.needs := UNWIND_USER_ATOMIC UNWIND_USER_PRCTL
atomic_limits_test.helpers := builder code expected jit limited session stack_prog
