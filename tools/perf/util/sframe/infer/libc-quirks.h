/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_INFER_LIBC_QUIRKS_H
#define __PERF_SFRAME_INFER_LIBC_QUIRKS_H

#include "../convert/functions.h"

/**
 * struct sframe_quirks - the corrections that the CFI of one function needs
 * @source: The file.
 * @function: The function.
 * @is_arm64_resolver: The function is glibc's _dl_runtime_resolve() on arm64.
 * @searched: The function's code has been searched for a range in which it has no caller.
 * @no_caller_start: The position at which that range starts, or 0 if there is none.
 * @no_caller_end: The position at which that range ends, or 0 if there is none.
 */
struct sframe_quirks {
	const struct sframe_source	*source;
	const struct sframe_function	*function;
	bool				is_arm64_resolver;
	bool				searched;
	u64				no_caller_start;
	u64				no_caller_end;
};

void sframe_quirks__init(struct sframe_quirks *quirks, const struct sframe_source *source,
			 const struct sframe_function *function);
void sframe_quirks__apply(struct sframe_quirks *quirks, struct sframe_row *row, bool saves_rax,
			  u64 addr);
bool sframe_quirks__need_symbols(const struct sframe_source *source,
				 const struct sframe_function *function);
bool sframe_quirks__visit_fiber_exit(const struct sframe_source *source,
				     const struct sframe_function *function, sframe_row_fn fn,
				     void *data);
bool sframe_source__is_fiber_exit(const struct sframe_source *source,
				  const struct sframe_function *function);

#endif /* __PERF_SFRAME_INFER_LIBC_QUIRKS_H */
