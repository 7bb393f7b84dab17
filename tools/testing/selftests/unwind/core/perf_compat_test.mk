# SPDX-License-Identifier: GPL-2.0

# Only x86 walks the stacks of 32-bit tasks.
ifeq ($(TEST_ARCH),x86_64)
TEST_GEN_FILES += perf_compat_prog
else
TEST_GEN_PROGS := $(filter-out perf_compat_test,$(TEST_GEN_PROGS))
endif

$(OUTPUT)/perf_compat_test: $(OUTPUT)/session.o

$(OUTPUT)/perf_compat_prog: perf_compat_prog.c
	$(call msg,CC,,$@)
	$(Q)$(CC) -m32 -O2 -Wall -fno-omit-frame-pointer -fno-pie -fno-stack-protector \
		-ffreestanding -nostdlib -static -no-pie $< -o $@
