# SPDX-License-Identifier: GPL-2.0
side_order_test.needs := UNWIND_USER_SIDE_TABLES UNWIND_USER_PRCTL
side_order_test.helpers := builder code session side
