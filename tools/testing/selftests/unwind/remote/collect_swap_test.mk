# SPDX-License-Identifier: GPL-2.0
collect_swap_test.needs := UNWIND_USER_REMOTE
collect_swap_test.helpers := expected reader session
