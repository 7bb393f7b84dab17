# SPDX-License-Identifier: GPL-2.0
frames_test.helpers := frames session
$(OUTPUT)/frames_test: $(TEST_ARCH)/frames.S
