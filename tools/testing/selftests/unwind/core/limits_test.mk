# SPDX-License-Identifier: GPL-2.0
limits_test.helpers := builder code expected jit limited session
