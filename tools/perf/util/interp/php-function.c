// SPDX-License-Identifier: GPL-2.0
/* The name, the file and the lines of a PHP function. */
#include <string.h>

#include "php.h"

/* &interp_runtime.describe */
bool php__describe(const struct unwind_interp_function *entry, const u8 * const *strings,
		   struct interp_description *out)
{
	static const char top_level[] = "{main}";
	struct { u32 start, end; } lines;

	if (!entry->sizes[PHP_FILENAME])
		return false;
	interp_text__add(&out->file, strings[PHP_FILENAME], entry->sizes[PHP_FILENAME]);

	if (!entry->sizes[PHP_FUNCTION]) {
		interp_text__add(&out->name, top_level, strlen(top_level));
	} else if (entry->sizes[PHP_CLASS]) {
		/*
		 * An anonymous class's name has a NUL and then the place of its definition.  Drop
		 * both.
		 */
		interp_text__add(&out->name, strings[PHP_CLASS],
				 strnlen((const char *)strings[PHP_CLASS],
					 entry->sizes[PHP_CLASS]));
		interp_text__add(&out->name, "::", 2);
	}
	interp_text__add(&out->name, strings[PHP_FUNCTION], entry->sizes[PHP_FUNCTION]);

	/*
	 * PHP keeps its instruction pointer in a register, and stores it in the frame only before a
	 * call or an operation that may fail.  Until then, a new frame has a stale pointer from the
	 * previous user of that memory.  So accept only lines within the function.
	 */
	memcpy(&lines, &entry->detail, sizeof(lines));
	interp_description__add_row(out, lines.start, INTERP_LINE_IS_POSITION);
	if (lines.end >= lines.start)
		interp_description__add_row(out, lines.end + 1LL, INTERP_LINE_UNKNOWN);
	return true;
}
