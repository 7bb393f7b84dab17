# SPDX-License-Identifier: GPL-2.0
perf_software_test.helpers := expected session
