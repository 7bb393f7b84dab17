/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PHP support.  The layout asks the kernel for the strings below, and each function in the name
 * queue arrives with those strings.
 */
#ifndef __PERF_INTERP_PHP_H
#define __PERF_INTERP_PHP_H

#include "runtimes.h"

struct interp_file;

/*
 * The strings that are read from a zend_op_array.  The layout's detail field is the word that holds
 * line_start and line_end.
 */
enum { PHP_CLASS, PHP_FUNCTION, PHP_FILENAME, PHP_NR_STRINGS };

const char *php__find_layout(const struct interp_file *file, struct unwind_interp_layout *layout);
bool php__describe(const struct unwind_interp_function *entry, const u8 * const *strings,
		   struct interp_description *out);

#endif /* __PERF_INTERP_PHP_H */
