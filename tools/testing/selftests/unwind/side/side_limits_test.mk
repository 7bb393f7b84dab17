# SPDX-License-Identifier: GPL-2.0
side_limits_test.needs := UNWIND_USER_SIDE_TABLES
side_limits_test.helpers := builder code expected jit limited session side
