// SPDX-License-Identifier: GPL-2.0
/*
 * Builds the name of a block, which lists its functions, inlining and lines.  The state is global,
 * so only one name can be built at a time.  Once the name is full, the functions here return
 * %INTERP_NO_SCOPE, and code whose function or scope did not fit is shown as unknown.
 */
#include <endian.h>
#include <string.h>

#include <linux/hash.h>
#include <linux/kernel.h>

#include "names.h"

#define MAX_WORDS	(UNWIND_GENERATED_MAX_NAME / sizeof(u64))
/* The header, the padding of the text, and a last row that says that the rest is unknown */
#define SPARE_WORDS	3
#define HASH_BITS	14

static struct {
	size_t	text_size, nr_scopes, nr_rows;
	bool	full;
	u16	by_hash[1 << HASH_BITS];
	u64	text[MAX_WORDS], scopes[MAX_WORDS], rows[MAX_WORDS];
} names;

void gen_names__begin(void)
{
	memset(&names, 0, offsetof(typeof(names), text));
}

static bool has_room(size_t bytes)
{
	return (names.text_size + bytes) / sizeof(u64) + names.nr_scopes + names.nr_rows <
	       MAX_WORDS - SPARE_WORDS;
}

/*
 * Adds a function, and returns the number by which scopes refer to it.  Both strings must be
 * shorter than %INTERP_MAX_NAME.
 */
int gen_names__add_function(const char *name, const char *file)
{
	size_t at = names.text_size, size = strlen(name) + strlen(file) + 2;

	if (!has_room(size))
		return INTERP_NO_SCOPE;
	stpcpy(stpcpy((char *)names.text + at, name) + 1, file);
	names.text_size += size;
	return at;
}

/*
 * Finds or adds the scope for @line of @function, and returns its number.  @parent is the scope
 * into which the function is inlined, or %INTERP_NO_SCOPE if it is not inlined.
 */
int gen_names__add_scope(int parent, int function, u32 line)
{
	u64 scope = interp_scope(parent, function, line);
	u32 slot = hash_64(scope, HASH_BITS);

	for (; names.by_hash[slot]; slot = (slot + 1) % ARRAY_SIZE(names.by_hash)) {
		if (names.scopes[names.by_hash[slot] - 1] == scope)
			return names.by_hash[slot] - 1;
	}
	if (function == INTERP_NO_SCOPE || !has_room(sizeof(u64)))
		return INTERP_NO_SCOPE;
	names.scopes[names.nr_scopes] = scope;
	names.by_hash[slot] = ++names.nr_scopes;
	return names.nr_scopes - 1;
}

/* Assigns @scope to the code from the position @start on.  Add rows in ascending order. */
void gen_names__add_row(u32 start, int scope)
{
	if (names.full || (names.nr_rows && names.rows[names.nr_rows - 1] >> 32 == (u64)scope))
		return;
	names.full = !has_room(sizeof(u64));
	names.rows[names.nr_rows++] = start | (u64)(names.full ? INTERP_NO_SCOPE : scope) << 32;
}

void gen_names__finish(struct gen_answer *answer, enum interp_runtime_id runtime)
{
	size_t nr_text = DIV_ROUND_UP(names.text_size, sizeof(u64));
	u64 sizes = interp_scopes__sizes(names.text_size, names.nr_scopes, names.nr_rows, runtime);

	memset((char *)names.text + names.text_size, 0, nr_text * sizeof(u64) - names.text_size);
	for (size_t i = 0; i < nr_text; i++)
		names.text[i] = le64toh(names.text[i]);
	sframe_bytes__put(&answer->name, &sizes, sizeof(sizes));
	sframe_bytes__put(&answer->name, names.text, nr_text * sizeof(u64));
	sframe_bytes__put(&answer->name, names.scopes, names.nr_scopes * sizeof(u64));
	sframe_bytes__put(&answer->name, names.rows, names.nr_rows * sizeof(u64));
	answer->block.tag = runtime;
}
