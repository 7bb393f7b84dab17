# SPDX-License-Identifier: GPL-2.0
# The release of binutils, 240 for 2.40, decides the tables' format and their known bugs.
BINUTILS ?= $(shell $$($(CC) -print-prog-name=as) --version | \
		sed -En '1s/.* ([0-9]+)\.([0-9]+).*/\1\2/p')

$(OUTPUT)/step_test: private CFLAGS += -DBINUTILS=$(BINUTILS)
$(OUTPUT)/step_test: private LDLIBS += -ldw -lelf

# Some distributions' compilers enable CET and eager binding, which change the PLT.
STEP_CFLAGS := -O2 -Wall $(SFRAME_CFLAGS) -fcf-protection=none -fno-stack-protector -Wl,-z,lazy
STEP_LIB := -L$(OUTPUT) -l:step_lib.so -Wl,-rpath,'$$ORIGIN'

STEP_pie := -fPIE -pie $(STEP_LIB)
STEP_no_pie := -fno-PIE -no-pie $(STEP_LIB)
STEP_static := -static core/step_lib.c
STEP_unoptimized := $(STEP_pie) -O0 -fno-omit-frame-pointer
STEP_frame_pointer := $(STEP_pie) -fno-omit-frame-pointer
STEP_ibt := $(STEP_pie) -fcf-protection=branch -Wl,-z,ibtplt
STEP_protected := $(STEP_pie) -mbranch-protection=standard
STEP_signed_leaves := $(STEP_pie) -mbranch-protection=pac-ret+leaf+b-key
STEP_back_chain := $(STEP_pie) -mbackchain -mpacked-stack -msoft-float

STEP_BUILDS_x86_64 := ibt
STEP_BUILDS_arm64 := protected signed_leaves
STEP_BUILDS_s390x := back_chain
STEP_PROGS := $(addprefix step_prog-,pie no_pie static unoptimized frame_pointer \
				     $(STEP_BUILDS_$(TEST_ARCH)))
TEST_GEN_FILES += step_lib.so $(STEP_PROGS)

$(OUTPUT)/step_test: | $(addprefix $(OUTPUT)/,$(STEP_PROGS))

$(OUTPUT)/step_lib.so: core/step_lib.c core/step_prog.h core/step_test.mk
	$(call msg,CC,,$@)
	$(Q)$(CC) $(STEP_CFLAGS) -fPIC -shared $< -o $@

$(OUTPUT)/step_prog-%: core/step_prog.c $(TEST_ARCH)/step.S $(OUTPUT)/step_lib.so $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(STEP_CFLAGS) $(filter %.c %.S,$^) $(STEP_$*) -o $@
