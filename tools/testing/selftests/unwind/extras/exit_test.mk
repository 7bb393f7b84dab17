# SPDX-License-Identifier: GPL-2.0
exit_test.helpers := expected session
