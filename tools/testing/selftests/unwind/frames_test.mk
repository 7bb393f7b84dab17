# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/frames_test: frames_x86_64.S $(OUTPUT)/session.o
