# SPDX-License-Identifier: GPL-2.0
perf_cgroup_test.helpers := expected session
