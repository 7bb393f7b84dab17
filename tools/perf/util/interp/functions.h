/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions of interpreters, by the ids that the kernel has given them.
 *
 * In perf.data, each function is stored as a PERF_RECORD_CALLCHAIN_DEFERRED that has no frames, and
 * a cookie that no sample has.  So a reader that does not know about these records ignores them.  A
 * reader may byte-swap each 64-bit word of the record, so the payload consists only of such words:
 *
 *	u64 id;
 *	u64 sizes;	 16 bits each, lowest first: name, file, number of rows, runtime
 *	u64 text[];	 the name and then the file, with the first byte in the lowest bits
 *	u64 rows[];	 the position in the low half, and the line in the high half
 *
 * Each process has its own ids, so one function can have many.  Only the first id gets a full
 * record.  The others get an alias record, in which sizes is ~0 and is followed only by the first
 * id.  For generated code, sizes is ~1, and is followed by what scopes.h describes.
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
