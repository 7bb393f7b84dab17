# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/perf_throttle_test: $(OUTPUT)/session.o
