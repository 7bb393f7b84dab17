# SPDX-License-Identifier: GPL-2.0
perf_cookie_test.helpers := expected session
