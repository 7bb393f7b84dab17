# SPDX-License-Identifier: GPL-2.0
generated_test.needs := UNWIND_USER_SIDE_TABLES UNWIND_USER_GENERATED
generated_test.helpers := builder code expected jit session side
generated_test.arch := x86_64 arm64
