# SPDX-License-Identifier: GPL-2.0

# The release, 240 for 2.40, decides the format of the tables and their faults.
BINUTILS ?= $(shell $$($(CC) -print-prog-name=as) --version | \
		sed -En '1s/.* ([0-9]+)\.([0-9]+).*/\1\2/p')

$(OUTPUT)/step_test: private CFLAGS += -DBINUTILS=$(BINUTILS)
$(OUTPUT)/step_test: private LDLIBS += -ldw -lelf

# Some distributions' compilers turn these on, and they change the PLT.
STEP_CFLAGS := -O2 -Wall $(SFRAME_CFLAGS) -fcf-protection=none -fno-stack-protector -Wl,-z,lazy
STEP_LIB := -L$(OUTPUT) -l:step_lib.so -Wl,-rpath,'$$ORIGIN'

STEP_pie := -fPIE -pie $(STEP_LIB)
STEP_no_pie := -fno-PIE -no-pie $(STEP_LIB)
STEP_static := -static step_lib.c
STEP_unoptimized := $(STEP_pie) -O0 -fno-omit-frame-pointer
STEP_frame_pointer := $(STEP_pie) -fno-omit-frame-pointer
STEP_ibt := $(STEP_pie) -fcf-protection=branch -Wl,-z,ibtplt

STEP_PROGS := $(addprefix step_prog-,pie no_pie static unoptimized frame_pointer ibt)
TEST_GEN_FILES += step_lib.so $(STEP_PROGS)

$(OUTPUT)/step_test: | $(addprefix $(OUTPUT)/,$(STEP_PROGS))

$(OUTPUT)/step_lib.so: step_lib.c step_prog.h step_test.mk
	$(call msg,CC,,$@)
	$(Q)$(CC) $(STEP_CFLAGS) -fPIC -shared $< -o $@

$(OUTPUT)/step_prog-%: step_prog.c step_x86_64.S $(OUTPUT)/step_lib.so
	$(call msg,CC,,$@)
	$(Q)$(CC) $(STEP_CFLAGS) $(filter-out %.so,$^) $(STEP_$*) -o $@
