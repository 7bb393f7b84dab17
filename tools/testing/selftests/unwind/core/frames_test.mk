# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/frames_test: frames_$(TEST_ARCH).S $(OUTPUT)/session.o
