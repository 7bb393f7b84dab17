# SPDX-License-Identifier: GPL-2.0
collect_server_test.needs := UNWIND_USER_REMOTE UNWIND_USER_PRCTL
collect_server_test.helpers := builder code expected fuse fuse_tables jit session
