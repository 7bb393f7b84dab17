# SPDX-License-Identifier: GPL-2.0
perf_throttle_test.helpers := session
