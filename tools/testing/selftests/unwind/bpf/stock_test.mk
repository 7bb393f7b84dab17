# SPDX-License-Identifier: GPL-2.0
stock_test.needs := UNWIND_USER_ATOMIC UNWIND_USER_SIDE_TABLES
