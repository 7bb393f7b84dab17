# SPDX-License-Identifier: GPL-2.0
#
# These tests need a C library that has SFrame tables and registers them, so the
# directory above does not build them.  GLIBC names the directory that holds its
# ld.so, libraries and start files.

ifeq ($(GLIBC),)
$(error set GLIBC to the directory of a C library that registers SFrame tables)
endif

CFLAGS += -O2 -Wall -Wa,--gsframe $(KHDR_INCLUDES)

SUBJECTS := subject subject-static subject-static-pie
PLUGINS := plugin.so plugin-wide.so plugin-unresolved.so

TEST_PROGS := loader_test.sh
TEST_FILES := lib.sh
TEST_GEN_FILES := judge sandbox $(SUBJECTS) $(PLUGINS)
LOCAL_HDRS := ../common.h

TEST_PROGS += sample_test.sh
TEST_GEN_PROGS := jit_test
TEST_GEN_FILES += jit

include ../../lib.mk

# binutils 2.40 writes wrong rows for the trampolines of lazy binding.
SHARED_LIBC := -B$(GLIBC) -Wl,-z,now,--disable-new-dtags,-rpath,$(GLIBC)
DYNAMIC := $(SHARED_LIBC) -Wl,-dynamic-linker,$(GLIBC)/ld-linux-x86-64.so.2

$(OUTPUT)/judge: ../common.c
$(OUTPUT)/judge: LDLIBS += -ldw
$(OUTPUT)/subject: LINK := $(DYNAMIC)
$(OUTPUT)/subject-static: LINK := -B$(GLIBC) -static
$(OUTPUT)/subject-static-pie: LINK := -B$(GLIBC) -fPIE -static-pie
# The compiler's own start files have no tables.
$(OUTPUT)/%.so: LINK := $(SHARED_LIBC) -fPIC -shared -nostartfiles \
			-Wl,--section-start=far_text=0x10000
$(OUTPUT)/plugin-wide.so: CFLAGS += -DNR_NUMBERS=96
$(OUTPUT)/plugin-unresolved.so: CFLAGS += -DUNRESOLVED

link = $(CC) $(CFLAGS) $(LINK) -o $@ $<

$(addprefix $(OUTPUT)/,$(SUBJECTS)): subject.c ../common.h $(GLIBC)/libc.a
	$(link)
$(addprefix $(OUTPUT)/,$(PLUGINS)): plugin.c ../common.h
	$(link)

JIT_SAMPLE := $(top_srcdir)/samples/sframe/jit.c
JIT_HELPERS := ../common.c ../needs/UNWIND_USER_PRCTL.c

$(OUTPUT)/jit $(OUTPUT)/jit_test: LINK := $(DYNAMIC)
$(OUTPUT)/jit: $(JIT_SAMPLE)
	$(link)
$(OUTPUT)/jit_test: jit_test.c $(JIT_HELPERS) $(JIT_SAMPLE) $(LOCAL_HDRS)
	$(link) $(JIT_HELPERS)
