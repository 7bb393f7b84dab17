# SPDX-License-Identifier: GPL-2.0
#
# These tests need clang, bpftool, libbpf and Go, so the directory above does not
# build them.  kfunc_test also needs a kernel with BTF and a JIT compiler.

CLANG ?= clang
BPFTOOL ?= bpftool
GO ?= go
GOARCH := $(if $(filter s390%,$(ARCH)),s390x,$(filter arm64,$(ARCH)))
BPF_TARGET := $(if $(filter s390%,$(ARCH)),bpfeb,bpf)

SFRAME_CFLAGS := -Wa,--gsframe -fasynchronous-unwind-tables -fomit-frame-pointer
FP_CFLAGS := $(if $(filter s390%,$(ARCH)),-mbackchain, \
		-fno-omit-frame-pointer -momit-leaf-frame-pointer)
CFLAGS += -O2 -g -Wall $(SFRAME_CFLAGS) $(KHDR_INCLUDES) -I$(OUTPUT)
LDLIBS += -lbpf -pthread

# As in the directory above, each program has a .mk file that says what it needs.
PROGRAMS := $(basename $(wildcard *_test.mk))
TEST_GEN_PROGS := $(PROGRAMS)
CHAINS := chain.so chain-fp.so $(if $(filter s390%,$(ARCH)),chain-back.so)
TEST_GEN_FILES := $(CHAINS) stock-c stock-go stock-plain.so stock-table.so needs.txt
LOCAL_HDRS := $(wildcard *.h ../*.h)
EXTRA_CLEAN += $(OUTPUT)/*.bpf.o $(OUTPUT)/*.skel.h

include ../../lib.mk
include ../needs.mk

include $(PROGRAMS:=.mk)
$(foreach name,$(PROGRAMS),$(eval $(OUTPUT)/$(name): $($(name).needs:%=../needs/%.c)))

$(TEST_GEN_PROGS): $(OUTPUT)/%_test: %_test.c $(OUTPUT)/%.skel.h $(LOCAL_HDRS) \
				     subject.c ../common.c ../session.c
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

$(OUTPUT)/chain-fp.so: CFLAGS += -fno-omit-frame-pointer
$(OUTPUT)/chain-back.so: SFRAME_CFLAGS := -mbackchain
$(addprefix $(OUTPUT)/,$(CHAINS)): chain.c
	$(CC) $(CFLAGS) -fPIC -shared -o $@ $<

$(OUTPUT)/stock-c $(OUTPUT)/stock-plain.so: SFRAME_CFLAGS := -fasynchronous-unwind-tables
$(OUTPUT)/stock-c: stock_subject.c ../common.c ../session.c $(LOCAL_HDRS)
	$(CC) $(CFLAGS) $(FP_CFLAGS) -rdynamic -o $@ $(filter %.c,$^) -pthread

$(OUTPUT)/stock-%.so: stock_calls.c stock_switch.S $(LOCAL_HDRS)
	$(CC) $(CFLAGS) $(FP_CFLAGS) -fPIC -shared -Wl,-Bsymbolic -o $@ $(filter %.c %.S,$^)

$(OUTPUT)/stock-go: stock_subject.go
	CGO_ENABLED=0 GOARCH=$(GOARCH) $(GO) build -o $@ $<

$(OUTPUT)/%.bpf.o: %.bpf.c programs.h
	$(CLANG) --target=$(BPF_TARGET) -O2 -g -Wall $(KHDR_INCLUDES) -c -o $@ $<

$(OUTPUT)/%.skel.h: $(OUTPUT)/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $* >$@

.DELETE_ON_ERROR:
