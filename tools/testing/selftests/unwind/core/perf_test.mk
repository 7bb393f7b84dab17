# SPDX-License-Identifier: GPL-2.0
perf_test.helpers := expected session
