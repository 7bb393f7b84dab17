# SPDX-License-Identifier: GPL-2.0
lifecycle_test.helpers := expected reader session
