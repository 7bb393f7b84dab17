# SPDX-License-Identifier: GPL-2.0
perf_depth_test.helpers := expected session

# On s390x, perf's own walk follows the back chain and not a frame pointer.
ifeq ($(TEST_ARCH),s390x)
$(OUTPUT)/perf_depth_test: private CFLAGS += -mbackchain
endif
