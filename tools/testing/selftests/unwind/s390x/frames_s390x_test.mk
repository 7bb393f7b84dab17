# SPDX-License-Identifier: GPL-2.0
frames_s390x_test.arch := s390x
frames_s390x_test.helpers := frames session
$(OUTPUT)/frames_s390x_test: $(TEST_ARCH)/frames.S
