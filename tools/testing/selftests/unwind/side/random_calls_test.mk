# SPDX-License-Identifier: GPL-2.0
random_calls_test.needs := UNWIND_USER_SIDE_TABLES UNWIND_USER_PRCTL UNWIND_USER_REMOTE
random_calls_test.helpers := builder code expected jit session side
