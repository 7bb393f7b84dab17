# SPDX-License-Identifier: GPL-2.0
ftrace_asleep_test.needs := UNWIND_USER_REMOTE
ftrace_asleep_test.helpers := session tracefs
