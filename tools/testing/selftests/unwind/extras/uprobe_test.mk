# SPDX-License-Identifier: GPL-2.0
uprobe_test.helpers := frames session
$(OUTPUT)/uprobe_test: $(TEST_ARCH)/frames.S
