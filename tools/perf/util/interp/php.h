/* SPDX-License-Identifier: GPL-2.0 */
/* PHP: what its layout asks the kernel for, and so what its functions arrive as. */
#ifndef __PERF_INTERP_PHP_H
#define __PERF_INTERP_PHP_H

#include "runtimes.h"

struct interp_file;

/* The strings of a zend_op_array.  Its detail is the word with line_start and line_end. */
enum { PHP_CLASS, PHP_FUNCTION, PHP_FILENAME, PHP_NR_STRINGS };

const char *php__find_layout(const struct interp_file *file, struct unwind_interp_layout *layout);
bool php__describe(const struct unwind_interp_function *entry, const u8 * const *strings,
		   struct interp_description *out);

#endif /* __PERF_INTERP_PHP_H */
