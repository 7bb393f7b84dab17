# SPDX-License-Identifier: GPL-2.0
side_wait_test.needs := UNWIND_USER_SIDE_TABLES
side_wait_test.helpers := builder code session side
