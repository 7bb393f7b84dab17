# SPDX-License-Identifier: GPL-2.0
interp_test.needs := UNWIND_USER_SIDE_TABLES UNWIND_USER_REMOTE UNWIND_USER_INTERP
interp_test.helpers := builder code session side
