/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CPython support.  The layout asks the kernel for the strings below, and each function in the name
 * queue arrives with those strings.
 */
#ifndef __PERF_INTERP_PYTHON_H
#define __PERF_INTERP_PYTHON_H

#include "runtimes.h"

struct interp_file;

/* The strings that are read from a code object.  The layout's detail field is co_firstlineno. */
enum { PYTHON_QUALNAME, PYTHON_FILENAME, PYTHON_LINETABLE, PYTHON_NR_STRINGS };
/* The forms of a str object */
enum { PYTHON_ASCII, PYTHON_LATIN1, PYTHON_UCS2, PYTHON_UCS4, PYTHON_NR_FORMS };

const char *python__find_layout(const struct interp_file *file,
				struct unwind_interp_layout *layout);
bool python__describe(const struct unwind_interp_function *entry, const u8 * const *strings,
		      struct interp_description *out);

#endif /* __PERF_INTERP_PYTHON_H */
