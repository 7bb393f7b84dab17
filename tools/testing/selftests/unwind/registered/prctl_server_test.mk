# SPDX-License-Identifier: GPL-2.0
prctl_server_test.needs := UNWIND_USER_PRCTL
prctl_server_test.helpers := builder code expected fuse fuse_tables jit reader session
