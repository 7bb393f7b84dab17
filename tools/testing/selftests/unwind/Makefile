# SPDX-License-Identifier: GPL-2.0
#
# Each *_test.c is a program, linked with common.c.  What else it needs, such as
# libraries, flags or TEST_GEN_FILES, is in the *_test.mk of the same name.

ARCH ?= $(shell uname -m)
OUTPUT ?= $(CURDIR)

# With no frame pointers, only a table can give the right stack.
SFRAME_CFLAGS := -Wa,--gsframe -fasynchronous-unwind-tables -fomit-frame-pointer
CFLAGS += -O2 -g -Wall $(SFRAME_CFLAGS) $(KHDR_INCLUDES)
ASFLAGS += $(SFRAME_CFLAGS) $(KHDR_INCLUDES)
LDLIBS += -pthread

LOCAL_HDRS += $(wildcard *.h *.inc)
EXTRA_CLEAN += $(OUTPUT)/*.o

all:

TEST_ARCH := $(patsubst x86,x86_64,$(patsubst aarch64,arm64,$(patsubst s390,s390x,$(ARCH))))

ifneq ($(filter x86_64 arm64 s390x,$(TEST_ARCH)),)
TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
include $(wildcard *_test.mk)
endif

include ../lib.mk

$(TEST_GEN_PROGS): $(OUTPUT)/common.o

$(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -c $< -o $@

$(OUTPUT)/code.o: code.S $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(ASFLAGS) -c $< -o $@

# The kernel's own decoder, for a program that lists it as a prerequisite.
SFRAME_INCLUDES = -I$(top_srcdir)/tools/include -idirafter $(top_srcdir)/include

$(OUTPUT)/sframe.o: $(addprefix $(top_srcdir)/,kernel/unwind/sframe.c \
			kernel/unwind/sframe_format.h \
			include/linux/sframe.h include/linux/unwind_rule.h)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(SFRAME_INCLUDES) $(CFLAGS) -c $< -o $@
