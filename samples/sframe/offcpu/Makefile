# SPDX-License-Identifier: GPL-2.0
#
# Needs clang, bpftool and libbpf.  KHDR is where "make headers" has put the kernel's headers.

O ?= .
KHDR ?= ../../../usr/include
CLANG ?= clang
BPFTOOL ?= bpftool

$(O)/offcpu: offcpu.c $(O)/offcpu.skel.h
	$(CC) -O2 -Wall -isystem $(KHDR) -I$(O) -o $@ $< -lbpf

$(O)/offcpu.skel.h: $(O)/offcpu.bpf.o
	$(BPFTOOL) gen skeleton $< name offcpu >$@

$(O)/offcpu.bpf.o: offcpu.bpf.c
	$(CLANG) --target=bpf -O2 -g -Wall -isystem $(KHDR) -c -o $@ $<

.DELETE_ON_ERROR:
