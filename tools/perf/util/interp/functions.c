// SPDX-License-Identifier: GPL-2.0
/* The functions of interpreters, by id.  Only the thread that joins stacks uses this file. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "functions.h"
#include "interp.h"
#include "symbols.h"
#include "util/event.h"
#include "util/hashmap.h"

enum { WORD_ID, WORD_SIZES, WORD_TEXT };
enum { SIZE_NAME, SIZE_FILE, SIZE_ROWS, SIZE_RUNTIME };

#define SIZE_BITS	16

/* A function.  @address is that of its symbol. */
struct function {
	u64			id;
	u64			address;
	size_t			nr_rows;
	struct interp_row	rows[];
};

/* Keyed by the address of a function's id, so that all 64 bits count even if a long has fewer */
static struct hashmap functions = { .hash_fn = interp__hash_u64, .equal_fn = interp__equal_u64 };

bool perf_event__is_interp_function(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_CALLCHAIN_DEFERRED &&
	       event->header.size >= sizeof(event->callchain_deferred) &&
	       event->callchain_deferred.cookie == INTERP_FUNCTION_COOKIE;
}

/* Writes the record for @function, with no sample_id.  @out must have room for any event. */
void interp_function__encode(union perf_event *out, u64 id, enum interp_runtime_id runtime,
			     const struct interp_description *function)
{
	size_t nr_text = DIV_ROUND_UP(function->name.size + function->file.size, sizeof(u64));
	u64 *words = (u64 *)out->callchain_deferred.ips, *word = words + WORD_TEXT;

	words[WORD_ID] = id;
	words[WORD_SIZES] = (u64)function->name.size << SIZE_NAME * SIZE_BITS |
			    (u64)function->file.size << SIZE_FILE * SIZE_BITS |
			    (u64)function->nr_rows << SIZE_ROWS * SIZE_BITS |
			    (u64)runtime << SIZE_RUNTIME * SIZE_BITS;

	memset(word, 0, nr_text * sizeof(*word));
	memcpy(mempcpy(word, function->name.bytes, function->name.size), function->file.bytes,
	       function->file.size);
	for (; nr_text; nr_text--, word++)
		*word = le64toh(*word);
	for (size_t i = 0; i < function->nr_rows; i++)
		*word++ = (u32)function->rows[i].start | (u64)function->rows[i].line << 32;

	out->callchain_deferred.cookie = INTERP_FUNCTION_COOKIE;
	out->callchain_deferred.nr = 0;
	out->header = (struct perf_event_header) {
		PERF_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER, (void *)word - (void *)out,
	};
}

static u16 size_of(const u64 *words, int which)
{
	return words[WORD_SIZES] >> which * SIZE_BITS;
}

/* Returns the address of the symbol for the record @words, whose text has @nr_text words, or 0. */
static u64 add_symbol(const u64 *words, size_t nr_text)
{
	u64 text[DIV_ROUND_UP(2 * INTERP_MAX_NAME, sizeof(u64))];

	for (size_t i = 0; i < nr_text; i++)
		text[i] = htole64(words[WORD_TEXT + i]);
	return interp_symbol__add(interp_runtime__of(size_of(words, SIZE_RUNTIME)),
				  (char *)text, size_of(words, SIZE_NAME),
				  (char *)text + size_of(words, SIZE_NAME),
				  size_of(words, SIZE_FILE));
}

/**
 * interp_function__add - remember a function for the rest of perf's run
 * @event: Its record, for which perf_event__is_interp_function() is true.
 *
 * A malformed record is passed over, so frames of that function are shown as unknown.
 *
 * Return: 0 or -ENOMEM.
 */
int interp_function__add(const union perf_event *event)
{
	size_t nr_words = (event->header.size - sizeof(event->callchain_deferred)) / sizeof(u64);
	const u64 *row, *words = (const u64 *)event->callchain_deferred.ips;
	struct function *function;
	size_t nr_text, nr_rows;

	if (!interp__enabled || nr_words < WORD_TEXT ||
	    hashmap__find(&functions, &words[WORD_ID], NULL))
		return 0;
	nr_text = DIV_ROUND_UP(size_of(words, SIZE_NAME) + size_of(words, SIZE_FILE), sizeof(u64));
	nr_rows = size_of(words, SIZE_ROWS);
	if (size_of(words, SIZE_NAME) > INTERP_MAX_NAME ||
	    size_of(words, SIZE_FILE) > INTERP_MAX_NAME || WORD_TEXT + nr_text + nr_rows > nr_words)
		return 0;

	function = malloc(sizeof(*function) + nr_rows * sizeof(*function->rows));
	if (!function)
		return -ENOMEM;
	function->id = words[WORD_ID];
	function->address = add_symbol(words, nr_text);
	function->nr_rows = nr_rows;
	row = words + WORD_TEXT + nr_text;
	for (size_t i = 0; i < nr_rows; i++)
		function->rows[i] = (struct interp_row) { .start = row[i], .line = row[i] >> 32 };

	if (function->address && !hashmap__add(&functions, &function->id, function))
		return 0;
	free(function);
	return -ENOMEM;
}

static u32 find_line(const struct function *function, s32 position)
{
	size_t low = 0, high = function->nr_rows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (function->rows[middle].start <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? function->rows[low - 1].line : INTERP_LINE_UNKNOWN;
}

/**
 * interp_function__address - make up the address for a frame
 * @frame: The frame.
 * @runtime: Its interpreter.
 * @ip: Gets the address, or 0 if the frame is not to be shown.
 *
 * Return: Whether the function is known.  If not, the address is that of a symbol that says so.
 */
bool interp_function__address(const struct unwind_interp_frame *frame,
			      enum interp_runtime_id runtime, u64 *ip)
{
	s32 position = UNWIND_INTERP_POSITION(frame->where);
	const struct function *function;
	u32 line;

	if (!frame->function || !hashmap__find(&functions, &frame->function, &function)) {
		*ip = interp_symbol__unknown(runtime);
		return false;
	}

	line = find_line(function, position);
	if ((line & INTERP_LINE_PROLOGUE) &&
	    UNWIND_INTERP_KIND(frame->where) != INTERP_KIND_GENERATOR) {
		*ip = 0;
		return true;
	}
	line &= ~INTERP_LINE_PROLOGUE;
	if (line == INTERP_LINE_IS_POSITION)
		line = position;
	*ip = function->address + (line < INTERP_SYMBOL_SIZE ? line : INTERP_LINE_UNKNOWN);
	return true;
}
