# SPDX-License-Identifier: GPL-2.0
#
# Each folder has the tests of one feature, and core/ needs only CONFIG_UNWIND_USER.
# The helpers that many folders share are here.  All programs go to one directory.
#
# FOLDER/NAME_test.mk describes the program NAME_test, whose source lies beside it:
#
#   NAME_test.needs    The other Kconfig symbols that it needs, on one line.  On a
#                      kernel without one of them the program skips.
#   NAME_test.helpers  The objects that it is linked with besides common.o.
#   NAME_test.arch     The architectures that it is for, unless it is for all.
#
# needs.txt, beside the programs, has a line for each with its name and all its symbols.
# With that and a kernel's .config, a test runner can tell which programs apply.
#
# A folder whose tests need more tools has a Makefile of its own, and is not built here.

ARCH ?= $(shell uname -m)
OUTPUT ?= $(CURDIR)

# With no frame pointers, only a table can give the right stack.
SFRAME_CFLAGS := -Wa,--gsframe -fasynchronous-unwind-tables -fomit-frame-pointer
CFLAGS += -O2 -g -Wall $(SFRAME_CFLAGS) $(KHDR_INCLUDES)
ASFLAGS += $(SFRAME_CFLAGS) $(KHDR_INCLUDES)
LDLIBS += -pthread

FOLDERS := $(filter-out $(dir $(wildcard */Makefile)),$(sort $(dir $(wildcard */*_test.mk))))
DESCRIPTIONS := $(wildcard $(FOLDERS:=*_test.mk))
vpath %.c $(FOLDERS) needs

LOCAL_HDRS += $(wildcard *.h *.inc $(FOLDERS:=*.h) needs/*.h */defs.h */macros.inc)
EXTRA_CLEAN += $(OUTPUT)/*.o

all:

TEST_ARCH := $(patsubst x86,x86_64,$(patsubst aarch64,arm64,$(patsubst s390,s390x,$(ARCH))))

ifneq ($(wildcard $(TEST_ARCH)/defs.h),)
include $(DESCRIPTIONS)
PROGRAMS := $(foreach name,$(basename $(notdir $(DESCRIPTIONS))), \
		$(if $(filter $(TEST_ARCH),$(or $($(name).arch),$(TEST_ARCH))),$(name)))
TEST_GEN_PROGS := $(PROGRAMS)
endif

TEST_GEN_FILES += needs.txt

include ../lib.mk
include needs.mk

# needs/SYMBOL.c makes a program skip on a kernel that lacks CONFIG_SYMBOL.
objects = $(patsubst %,$(OUTPUT)/%.o,common $($1.helpers) $($1.needs))
$(foreach name,$(PROGRAMS),$(eval $(OUTPUT)/$(name): $(call objects,$(name))))

$(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -c $< -o $@

$(OUTPUT)/code.o: code.S $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(ASFLAGS) -c $< -o $@

# The kernel's own decoder, for a program that lists "sframe" as a helper.
SFRAME_INCLUDES = -I$(top_srcdir)/tools/include -idirafter $(top_srcdir)/include

$(OUTPUT)/sframe.o: $(addprefix $(top_srcdir)/,kernel/unwind/tables/sframe.c \
			kernel/unwind/tables/sframe_format.h \
			include/linux/sframe.h include/linux/unwind_rule.h)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(SFRAME_INCLUDES) $(CFLAGS) -c $< -o $@
