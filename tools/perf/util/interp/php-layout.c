// SPDX-License-Identifier: GPL-2.0
/* Where PHP 8.2 keeps its frames.  It has no table of offsets, so they are written down here. */
#include <stdlib.h>
#include <string.h>

#include "file.h"
#include "php.h"

/*
 * The build ID of the supported PHP.  It changes whenever one of PHP's structs does, which is why
 * PHP itself compares it with the build ID of each extension.
 */
#define BUILD_ID	"API20220829,NTS"
#define MAX_RODATA	(256 << 20)

#define WORD		sizeof(u64)

enum {
	CURRENT_EXECUTE_DATA	= 488,	/* in zend_executor_globals */

	FRAME_OPLINE		= 0,	/* in zend_execute_data */
	FRAME_FUNC		= 24,
	FRAME_CALL_INFO		= 40,
	FRAME_PREVIOUS		= 48,
	CALL_TOP		= 1 << 17,

	OP_LINENO		= 24,	/* in zend_op */

	FUNCTION_TYPE		= 0,	/* in zend_op_array */
	FUNCTION_NAME		= 8,
	FUNCTION_SCOPE		= 16,
	FUNCTION_FILENAME	= 152,
	FUNCTION_LINES		= 160,
	TYPE_INTERNAL		= 1,

	CLASS_NAME		= 8,	/* in zend_class_entry */

	STRING_LEN		= 16,	/* in zend_string */
	STRING_VAL		= 24,
};

static bool is_known_build(const struct interp_file *file)
{
	GElf_Shdr shdr;
	bool found;
	void *data;

	if (!interp_file__section(file, ".rodata", &shdr) || shdr.sh_size > MAX_RODATA)
		return false;
	data = malloc(shdr.sh_size);
	found = data && interp_file__read(file, shdr.sh_addr, data, shdr.sh_size) &&
		memmem(data, shdr.sh_size, BUILD_ID, sizeof(BUILD_ID));
	free(data);
	return found;
}

static struct unwind_interp_string string_at(struct unwind_interp_field object)
{
	return (struct unwind_interp_string) {
		.object = object, .length = STRING_LEN, .nr_forms = 1, .forms[0].start = STRING_VAL,
	};
}

/* See finders[] in layout.c. */
const char *php__find_layout(const struct interp_file *file, struct unwind_interp_layout *layout)
{
	GElf_Sym loop, globals;

	if (!interp_file__exports(file, "execute_ex", &loop) ||
	    !interp_file__exports(file, "zend_execute", &globals))
		return NULL;
	layout->tag = INTERP_PHP;
	if (!interp_file__exports(file, "executor_globals", &globals) || !is_known_build(file))
		return "perf knows only PHP 8.2 without thread safety";

	interp_file__set_anchor(file, globals.st_value, layout);
	layout->top = CURRENT_EXECUTE_DATA;
	layout->next = FRAME_PREVIOUS;
	/*
	 * Skip two kinds of frame: one with no function, which is a placeholder, and one of an
	 * internal (C) function, which the native stack already shows.
	 */
	layout->kind = interp_field__through(FRAME_FUNC, interp_field(FUNCTION_TYPE, 1));
	layout->nr_skipped = TYPE_INTERNAL + 1;

	layout->place = UNWIND_INTERP_PLACE_BY_CODE;
	layout->loop = loop.st_value - globals.st_value;
	layout->loop_size = loop.st_size;
	layout->entry = interp_field(FRAME_CALL_INFO, sizeof(u32));
	layout->entry.mask = (u64)CALL_TOP << layout->entry.shift;

	layout->function = interp_field(FRAME_FUNC, WORD);
	layout->position =
		interp_field__through(FRAME_OPLINE, interp_field(OP_LINENO, sizeof(u32)));
	layout->detail = interp_field(FUNCTION_LINES, WORD);
	layout->nr_strings = PHP_NR_STRINGS;
	layout->strings[PHP_CLASS] =
		string_at(interp_field__through(FUNCTION_SCOPE, interp_field(CLASS_NAME, WORD)));
	layout->strings[PHP_FUNCTION] = string_at(interp_field(FUNCTION_NAME, WORD));
	layout->strings[PHP_FILENAME] = string_at(interp_field(FUNCTION_FILENAME, WORD));
	return NULL;
}
