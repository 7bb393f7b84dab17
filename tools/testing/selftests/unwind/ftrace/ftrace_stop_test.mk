# SPDX-License-Identifier: GPL-2.0
ftrace_stop_test.needs := UNWIND_USER_REMOTE
ftrace_stop_test.helpers := expected session
