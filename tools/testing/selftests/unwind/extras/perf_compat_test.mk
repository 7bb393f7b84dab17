# SPDX-License-Identifier: GPL-2.0

# Only x86 walks the stacks of 32-bit tasks.
perf_compat_test.arch := x86_64
perf_compat_test.helpers := session

ifeq ($(TEST_ARCH),x86_64)
TEST_GEN_FILES += perf_compat_prog
endif

$(OUTPUT)/perf_compat_prog: extras/perf_compat_prog.c
	$(call msg,CC,,$@)
	$(Q)$(CC) -m32 -O2 -Wall -fno-omit-frame-pointer -fno-pie -fno-stack-protector \
		-ffreestanding -nostdlib -static -no-pie $< -o $@
