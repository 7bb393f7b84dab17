# SPDX-License-Identifier: GPL-2.0
remote_limits_test.needs := UNWIND_USER_REMOTE UNWIND_USER_PRCTL
remote_limits_test.helpers := builder code expected fuse fuse_tables jit limited session
