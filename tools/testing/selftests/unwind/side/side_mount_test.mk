# SPDX-License-Identifier: GPL-2.0
side_mount_test.needs := UNWIND_USER_SIDE_TABLES
side_mount_test.helpers := builder code fuse session side
