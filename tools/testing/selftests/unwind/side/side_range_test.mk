# SPDX-License-Identifier: GPL-2.0
side_range_test.needs := UNWIND_USER_SIDE_TABLES
side_range_test.helpers := builder code expected jit session side
