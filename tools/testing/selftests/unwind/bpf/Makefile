# SPDX-License-Identifier: GPL-2.0
#
# These tests need clang, bpftool and libbpf, so the directory above does not build
# them.  kfunc_test also needs a kernel with BTF and a JIT compiler.

CLANG ?= clang
BPFTOOL ?= bpftool
BPF_TARGET := $(if $(filter s390%,$(ARCH)),bpfeb,bpf)

SFRAME_CFLAGS := -Wa,--gsframe -fasynchronous-unwind-tables -fomit-frame-pointer
CFLAGS += -O2 -g -Wall $(SFRAME_CFLAGS) $(KHDR_INCLUDES) -I$(OUTPUT)
LDLIBS += -lbpf -pthread

TEST_GEN_PROGS := helper_test kfunc_test
TEST_GEN_FILES := chain.so chain-fp.so $(if $(filter s390%,$(ARCH)),chain-back.so)
LOCAL_HDRS := $(wildcard *.h ../*.h)
EXTRA_CLEAN += $(OUTPUT)/*.bpf.o $(OUTPUT)/*.skel.h

include ../../lib.mk

$(OUTPUT)/kfunc_test: ../tracefs.c
$(TEST_GEN_PROGS): $(OUTPUT)/%_test: %_test.c $(OUTPUT)/%.skel.h $(LOCAL_HDRS) \
				     subject.c ../common.c ../session.c
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

$(OUTPUT)/chain-fp.so: CFLAGS += -fno-omit-frame-pointer
$(OUTPUT)/chain-back.so: SFRAME_CFLAGS := -mbackchain
$(TEST_GEN_FILES): chain.c
	$(CC) $(CFLAGS) -fPIC -shared -o $@ $<

$(OUTPUT)/%.bpf.o: %.bpf.c programs.h
	$(CLANG) --target=$(BPF_TARGET) -O2 -g -Wall $(KHDR_INCLUDES) -c -o $@ $<

$(OUTPUT)/%.skel.h: $(OUTPUT)/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $* >$@

.DELETE_ON_ERROR:
