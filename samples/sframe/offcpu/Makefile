# SPDX-License-Identifier: GPL-2.0
#
# Needs clang, bpftool, libbpf and libdw.  KHDR is where "make headers" has put them.

O ?= .
KHDR ?= ../../../usr/include
CLANG ?= clang
BPFTOOL ?= bpftool

$(O)/offcpu: offcpu.c offcpu.h $(O)/offcpu.skel.h
	$(CC) -O2 -Wall -isystem $(KHDR) -I$(O) -o $@ $< -lbpf -ldw

$(O)/offcpu.skel.h: $(O)/offcpu.bpf.o
	$(BPFTOOL) gen skeleton $< name offcpu >$@

$(O)/offcpu.bpf.o: offcpu.bpf.c offcpu.h
	$(CLANG) --target=bpf -O2 -g -Wall -isystem $(KHDR) -c -o $@ $<

.DELETE_ON_ERROR:
