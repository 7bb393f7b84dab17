/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions of interpreters, by the ids that the kernel has given them.
 *
 * A recording has each as a PERF_RECORD_CALLCHAIN_DEFERRED with a cookie that no sample has and
 * with no frames, which any reader of such records passes over.  Since a reader may swap the bytes
 * of each word, the rest is all words too:
 *
 *	u64 id;
 *	u64 sizes;	 16 bits each, lowest first: name, file, number of rows, runtime
 *	u64 text[];	 the name and then the file, with the first byte in the lowest bits
 *	u64 rows[];	 the position in the low half, and the line in the high half
 *
 * Each process has its own ids, so one function can have many.  For all but the first, sizes is ~0,
 * and is followed only by that first id.  For generated code, sizes is ~1, and is followed by what
 * scopes.h describes.
 */
#ifndef __PERF_INTERP_FUNCTIONS_H
#define __PERF_INTERP_FUNCTIONS_H

#include "runtimes.h"

union perf_event;

#define INTERP_FUNCTION_COOKIE	(~0ULL)

void interp_function__encode(union perf_event *out, u64 id, enum interp_runtime_id runtime,
			     const struct interp_description *function);
void interp_function__encode_scopes(union perf_event *out, u64 id, const void *scopes, size_t size);
int interp_function__expand(const struct unwind_interp_frame *frame, u64 *ips, size_t room);
void interp_function__abridge(union perf_event *record);
void interp_functions__forget_records(void);
size_t interp_functions__bytes(void);
void interp_functions__clear(void);
bool interp_function__address(const struct unwind_interp_frame *frame,
			      enum interp_runtime_id runtime, u64 *ip);

#endif /* __PERF_INTERP_FUNCTIONS_H */
