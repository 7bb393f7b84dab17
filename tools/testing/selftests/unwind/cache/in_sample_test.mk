# SPDX-License-Identifier: GPL-2.0
in_sample_test.needs := UNWIND_USER_CACHE
in_sample_test.helpers := expected session
