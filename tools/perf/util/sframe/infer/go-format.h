/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of .gopclntab in Go 1.18 and later.  The format is private to Go's runtime. */
#ifndef __PERF_SFRAME_INFER_GO_FORMAT_H
#define __PERF_SFRAME_INFER_GO_FORMAT_H

#include <linux/types.h>

#define MAGIC_1_18	0xfffffff0
#define MAGIC_1_20	0xfffffff1
/* A larger table, or more code than this, is taken to be malformed. */
#define GO_MAX_SIZE	(512 << 20)

struct go_header {
	u32	magic;
	u8	zero[2];
	u8	min_insn_size;
	u8	pointer_size;
	u64	nr_functions;
	u64	nr_files;
	u64	text;
	/* The remaining fields are offsets from the start of the header. */
	u64	names;
	u64	units;
	u64	files;
	u64	steps;
	u64	index;
};

/* An entry of the index of functions.  One extra entry gives the end of the last function. */
struct go_entry {
	u32	start;
	u32	record;
};

/* The offsets of fields in a function's record, which is struct _func in Go's runtime */
#define RECORD_NAME		4
#define RECORD_SP_STEPS		16
#define RECORD_FLAGS_1_18	37
#define RECORD_FLAGS_1_20	41

#define FLAG_TOP_FRAME		0x1
#define FLAG_WRITES_SP		0x2

#endif /* __PERF_SFRAME_INFER_GO_FORMAT_H */
