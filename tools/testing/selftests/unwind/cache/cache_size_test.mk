# SPDX-License-Identifier: GPL-2.0
cache_size_test.needs := UNWIND_USER_CACHE UNWIND_USER_PRCTL
cache_size_test.helpers := builder code expected jit
