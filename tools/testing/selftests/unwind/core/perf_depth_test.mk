# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/perf_depth_test: $(addprefix $(OUTPUT)/,session.o truth.o)

# perf's own walk follows that, and no frame pointer.
ifeq ($(TEST_ARCH),s390x)
$(OUTPUT)/perf_depth_test: private CFLAGS += -mbackchain
endif
