/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules for code that has no CFI, or whose CFI is misleading.
 *
 *   infer.c        finds what the other files need to know about an ELF file
 *   go-table.c     finds Go's own table, and go.c makes rules from it
 *   libc-quirks.c  corrects the CFI of a few functions in glibc and libgcc
 *   no-cfi.c       makes rules for the holes, which are the ranges of code that have no CFI:
 *                  with plt.c on arm64 and s390x, and as code.h describes on x86-64
 *
 * The converter in ../convert works without this folder.  Of its files, only open.c, convert.c
 * and cache.c call into this folder, and nothing here calls those three.
 */
#ifndef __PERF_SFRAME_INFER_INFER_H
#define __PERF_SFRAME_INFER_INFER_H

#include "../convert/source.h"

void sframe_infer__open(struct sframe_source *source, const GElf_Ehdr *ehdr);
void sframe_infer__close(struct sframe_source *source);
u64 sframe_infer__digest(const struct sframe_source *source, const u64 key[2]);

#endif /* __PERF_SFRAME_INFER_INFER_H */
