# SPDX-License-Identifier: GPL-2.0
ftrace_test.helpers := session tracefs
