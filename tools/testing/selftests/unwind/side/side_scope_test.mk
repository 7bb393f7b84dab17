# SPDX-License-Identifier: GPL-2.0
side_scope_test.needs := UNWIND_USER_SIDE_TABLES
side_scope_test.helpers := builder code session side
