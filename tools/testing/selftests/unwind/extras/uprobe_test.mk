# SPDX-License-Identifier: GPL-2.0
uprobe_test.helpers := expected frames session
$(OUTPUT)/uprobe_test: $(TEST_ARCH)/frames.S
