# SPDX-License-Identifier: GPL-2.0
kfunc_test.needs := UNWIND_USER_ATOMIC UNWIND_USER_CACHE UNWIND_USER_REMOTE
$(OUTPUT)/kfunc_test: ../ftrace/tracefs.c
