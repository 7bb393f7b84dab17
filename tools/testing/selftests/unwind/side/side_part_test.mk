# SPDX-License-Identifier: GPL-2.0
side_part_test.needs := UNWIND_USER_SIDE_TABLES
side_part_test.helpers := builder code session side
