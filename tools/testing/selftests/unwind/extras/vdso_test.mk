# SPDX-License-Identifier: GPL-2.0
vdso_test.helpers := frames session
$(OUTPUT)/vdso_test: $(TEST_ARCH)/frames.S
