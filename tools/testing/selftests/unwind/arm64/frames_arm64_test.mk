# SPDX-License-Identifier: GPL-2.0
frames_arm64_test.arch := arm64
frames_arm64_test.helpers := frames session
$(OUTPUT)/frames_arm64_test: $(TEST_ARCH)/frames.S
