# SPDX-License-Identifier: GPL-2.0
collect_test.needs := UNWIND_USER_REMOTE
collect_test.helpers := expected fuse session
