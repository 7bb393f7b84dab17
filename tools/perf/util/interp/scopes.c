// SPDX-License-Identifier: GPL-2.0
/* Reading the description of generated code, which is not trusted. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "scopes.h"
#include "symbols.h"

#define MAX_TEXT	(1 << 16)

/*
 * A line of a function, inlined in the scope with the index @parent.  @address is the made-up
 * address for that function and line, or 0 if the scope is malformed.
 */
struct scope {
	u64	address;
	u16	parent;
};

/* The rows follow the scopes.  In place of a line, each has the index of a scope. */
struct interp_scopes {
	size_t			nr_scopes, nr_rows;
	struct interp_row	*rows;
	struct scope		scopes[];
};

/* Returns the address of the function at the offset @at in @text, which ends in two NULs. */
static u64 add_function(enum interp_runtime_id runtime, const char *text, size_t at)
{
	const char *name = text + at, *file = name + strlen(name) + 1;

	return interp_symbol__add(runtime, name, strnlen(name, INTERP_MAX_NAME), file,
				  strnlen(file, INTERP_MAX_NAME));
}

/*
 * Parses the description in @words.  Returns the result, which the caller must free(), and adds its
 * size to *@bytes.  Returns NULL if the description is malformed or memory has run out.
 */
struct interp_scopes *interp_scopes__read(const u64 *words, size_t nr_words, size_t *bytes)
{
	u64 sizes = nr_words ? words[0] : 0;
	size_t text_size = (u16)sizes, nr_scopes = (u16)(sizes >> 16), nr_rows = (u16)(sizes >> 32);
	size_t size = sizeof(struct interp_scopes) + nr_scopes * sizeof(struct scope) +
		      nr_rows * sizeof(struct interp_row);
	size_t nr_text = DIV_ROUND_UP(text_size, sizeof(u64));
	enum interp_runtime_id runtime = interp_runtime__of(sizes >> 48);
	static u64 text[MAX_TEXT / sizeof(u64) + 1], functions[MAX_TEXT];
	struct interp_scopes *scopes;

	scopes = nr_text + nr_scopes + nr_rows < nr_words ? malloc(size) : NULL;
	if (!scopes)
		return NULL;
	*bytes += size;
	*scopes = (struct interp_scopes) { nr_scopes, nr_rows, (void *)&scopes->scopes[nr_scopes] };
	for (size_t i = 0; i < nr_text; i++)
		text[i] = htole64(*++words);
	text[nr_text] = 0;
	memset(functions, 0, text_size * sizeof(*functions));

	for (size_t i = 0; i < nr_scopes; i++) {
		u16 parent = *++words, at = *words >> 16;
		u32 line = *words >> 32;

		scopes->scopes[i] = (struct scope) { .parent = parent };
		if (at >= text_size || (parent >= i && parent != INTERP_NO_SCOPE))
			continue;
		if (!functions[at])
			functions[at] = add_function(runtime, (char *)text, at);
		if (line >= INTERP_SYMBOL_SIZE)
			line = INTERP_LINE_UNKNOWN;
		if (functions[at])
			scopes->scopes[i].address = functions[at] + line;
	}
	for (size_t i = 0; i < nr_rows; i++) {
		words++;
		scopes->rows[i] = (struct interp_row) { .start = *words, .line = *words >> 32 };
	}
	return scopes;
}

/*
 * Stores the addresses of the frames for @position in @ips, innermost first.  Returns their number,
 * or 0 if a scope is unknown or malformed, or if they do not all fit in @room entries.
 */
size_t interp_scopes__addresses(const struct interp_scopes *scopes, s32 position, u64 *ips,
				size_t room)
{
	const struct interp_row *row = interp_rows__find(scopes->rows, scopes->nr_rows, position);
	size_t nr = 0;

	for (u32 i = row ? row->line : INTERP_NO_SCOPE; i != INTERP_NO_SCOPE;
	     i = scopes->scopes[i].parent) {
		if (i >= scopes->nr_scopes || !scopes->scopes[i].address || nr == room)
			return 0;
		ips[nr++] = scopes->scopes[i].address;
	}
	return nr;
}
