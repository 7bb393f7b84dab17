# SPDX-License-Identifier: GPL-2.0
share_test.needs := UNWIND_USER_CACHE UNWIND_USER_PRCTL
share_test.helpers := builder code expected jit session
