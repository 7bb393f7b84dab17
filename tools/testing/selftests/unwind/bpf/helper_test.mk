# SPDX-License-Identifier: GPL-2.0
helper_test.needs := UNWIND_USER_ATOMIC UNWIND_USER_CACHE
