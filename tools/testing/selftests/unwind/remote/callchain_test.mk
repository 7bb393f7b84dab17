# SPDX-License-Identifier: GPL-2.0
callchain_test.needs := UNWIND_USER_REMOTE
callchain_test.helpers := expected session
