// SPDX-License-Identifier: GPL-2.0
/* The interpreters that perf knows, and helpers with which they describe their functions. */
#include <string.h>

#include "php.h"
#include "python.h"
#include "runtimes.h"

#define ELLIPSIS	"..."

const struct interp_runtime interp_runtimes[NR_INTERP_RUNTIMES] = {
	[INTERP_UNKNOWN]	= { "interpreted", "[interpreted]", NULL },
	[INTERP_PYTHON]		= { "py", "[python]", python__describe },
	[INTERP_PHP]		= { "php", "[php]", php__describe },
	[INTERP_JAVA]		= { "java", "[java]", NULL },
	[INTERP_JVM]		= { "jvm", "[jvm]", NULL },
	[INTERP_JIT]		= { "jit", "[jit]", NULL },
};

/* Returns the last of the sorted @rows that starts at or before @position, or NULL. */
const struct interp_row *interp_rows__find(const struct interp_row *rows, size_t nr, s32 position)
{
	size_t low = 0, high = nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rows[middle].start <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &rows[low - 1] : NULL;
}

/* Appends to @text.  If that overflows, @text ends in an ellipsis. */
void interp_text__add(struct interp_text *text, const void *bytes, size_t size)
{
	size_t room = sizeof(text->bytes) - text->size;

	memcpy(text->bytes + text->size, bytes, size < room ? size : room);
	text->size += size < room ? size : room;
	if (size > room)
		memcpy(text->bytes + text->size - strlen(ELLIPSIS), ELLIPSIS, strlen(ELLIPSIS));
}

/*
 * Appends a row, unless it has the same line as the previous row.  The last row that fits gets an
 * unknown line, since it also covers all the code whose rows are dropped.
 */
void interp_description__add_row(struct interp_description *function, s64 start, u32 line)
{
	size_t nr = function->nr_rows;

	if (nr == INTERP_MAX_ROWS || start != (s32)start ||
	    (nr && function->rows[nr - 1].line == line))
		return;
	function->rows[function->nr_rows++] = (struct interp_row) {
		.start = start, .line = nr == INTERP_MAX_ROWS - 1 ? INTERP_LINE_UNKNOWN : line,
	};
}
