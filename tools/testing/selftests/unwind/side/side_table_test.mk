# SPDX-License-Identifier: GPL-2.0
side_table_test.needs := UNWIND_USER_SIDE_TABLES
side_table_test.helpers := builder code session side
