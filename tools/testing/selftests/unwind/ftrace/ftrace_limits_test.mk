# SPDX-License-Identifier: GPL-2.0
ftrace_limits_test.helpers := builder code expected jit limited session tracefs
