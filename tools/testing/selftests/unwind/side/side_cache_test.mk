# SPDX-License-Identifier: GPL-2.0
side_cache_test.needs := UNWIND_USER_SIDE_TABLES UNWIND_USER_CACHE
side_cache_test.helpers := builder code expected jit session side
