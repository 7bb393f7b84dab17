# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES += perf_compat_prog

$(OUTPUT)/perf_compat_test: $(OUTPUT)/session.o

$(OUTPUT)/perf_compat_prog: perf_compat_prog.c
	$(call msg,CC,,$@)
	$(Q)$(CC) -m32 -O2 -Wall -fno-omit-frame-pointer -fno-pie -fno-stack-protector \
		-ffreestanding -nostdlib -static -no-pie $< -o $@
