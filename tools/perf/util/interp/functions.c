// SPDX-License-Identifier: GPL-2.0
/* The functions of interpreters, by id.  Only the thread that joins stacks uses this file. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "functions.h"
#include "interp.h"
#include "scopes.h"
#include "symbols.h"
#include "util/event.h"
#include "util/hashmap.h"

enum { WORD_ID, WORD_SIZES, WORD_TEXT };
enum { SIZE_NAME, SIZE_FILE, SIZE_ROWS, SIZE_RUNTIME };

#define SIZE_BITS	16
#define SIZES_ALIAS	(~0ULL)
#define SIZES_SCOPES	(~1ULL)

/*
 * A function.  @address is the address of its symbol.  An alias has only its own @id, and @same
 * points to the function that has the other fields.  Otherwise @same points to the function itself.
 */
struct function {
	u64			id;
	const struct function	*same;
	struct interp_scopes	*scopes;
	u64			address;
	size_t			nr_rows;
	struct interp_row	rows[];
};

/*
 * The functions by id.  A key is a pointer to the id, because hashmap keys are longs, which can be
 * too small for a 64-bit id.
 */
static struct hashmap functions = { .hash_fn = interp__hash_u64, .equal_fn = interp__equal_u64 };
static size_t functions_bytes;

/* A function record that has been written in full.  @hash covers its payload except for @id. */
struct written {
	u64	hash;
	u64	id;
};

static struct hashmap written = { .hash_fn = interp__hash_u64, .equal_fn = interp__equal_u64 };

bool perf_event__is_interp_function(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_CALLCHAIN_DEFERRED &&
	       event->header.size >= sizeof(event->callchain_deferred) &&
	       event->callchain_deferred.cookie == INTERP_FUNCTION_COOKIE;
}

/*
 * Encodes @function in @out, as the record without frames that functions.h describes.  The record
 * gets no sample_id.  @out must have room for any event.
 */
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

/*
 * Like interp_function__encode(), but for generated code, which the @size bytes at @scopes
 * describe.
 */
void interp_function__encode_scopes(union perf_event *out, u64 id, const void *scopes, size_t size)
{
	u64 *words = (u64 *)out->callchain_deferred.ips;
	void *end = mempcpy(&words[WORD_TEXT], scopes, round_down(size, sizeof(u64)));

	words[WORD_ID] = id;
	words[WORD_SIZES] = SIZES_SCOPES;
	out->callchain_deferred.cookie = INTERP_FUNCTION_COOKIE;
	out->callchain_deferred.nr = 0;
	out->header = (struct perf_event_header) {
		PERF_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER, end - (void *)out,
	};
}

/*
 * Shortens @record, from interp_function__encode(), to an alias record if the same function has
 * already been written under another id.
 */
void interp_function__abridge(union perf_event *record)
{
	u64 *words = (u64 *)record->callchain_deferred.ips;
	size_t size = (void *)record + record->header.size - (void *)&words[WORD_SIZES];
	u64 hash = interp__secret_hash(&words[WORD_SIZES], size);
	struct written *first;

	if (hashmap__find(&written, &hash, &first)) {
		words[WORD_SIZES] = SIZES_ALIAS;
		words[WORD_TEXT] = first->id;
		record->header.size = (void *)&words[WORD_TEXT + 1] - (void *)record;
		return;
	}
	first = malloc(sizeof(*first));
	if (!first)
		return;
	*first = (struct written) { hash, words[WORD_ID] };
	if (hashmap__add(&written, &first->hash, first))
		free(first);
}

static void free_all(struct hashmap *map)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(map, entry, bucket)
		free(entry->pvalue);
	hashmap__clear(map);
}

/*
 * Forgets which records have been written, so that interp_function__abridge() makes no alias of a
 * record from before this call.
 */
void interp_functions__forget_records(void)
{
	free_all(&written);
}

/* Returns about how much memory interp_function__add() has taken. */
size_t interp_functions__bytes(void)
{
	return functions_bytes;
}

/* Forgets all ids.  The addresses that have been made up stay valid. */
void interp_functions__clear(void)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&functions), entry, bucket)
		free(((struct function *)entry->pvalue)->scopes);
	free_all(&functions);
	functions_bytes = 0;
}

static struct function *new_function(u64 id, size_t nr_rows)
{
	size_t size = sizeof(struct function) + nr_rows * sizeof(struct interp_row);
	struct function *function = malloc(size);

	if (!function)
		return NULL;
	*function = (struct function) { .id = id, .same = function, .nr_rows = nr_rows };
	if (hashmap__add(&functions, &function->id, function)) {
		free(function);
		return NULL;
	}
	functions_bytes += size + sizeof(struct hashmap_entry);
	return function;
}

static int add_alias(u64 id, u64 first_id)
{
	struct function *first, *alias;

	if (!hashmap__find(&functions, &first_id, &first))
		return 0;
	alias = new_function(id, 0);
	if (!alias)
		return -ENOMEM;
	alias->same = first->same;
	return 0;
}

static int add_scopes(u64 id, const u64 *words, size_t nr_words)
{
	struct interp_scopes *scopes = interp_scopes__read(words, nr_words, &functions_bytes);
	struct function *function = scopes ? new_function(id, 0) : NULL;

	if (function)
		function->scopes = scopes;
	else
		free(scopes);
	return scopes && !function ? -ENOMEM : 0;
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
 * interp_function__add - remember a function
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
	u64 address;

	if (!interp__enabled || nr_words < WORD_TEXT ||
	    hashmap__find(&functions, &words[WORD_ID], NULL))
		return 0;
	if (words[WORD_SIZES] == SIZES_ALIAS && nr_words > WORD_TEXT)
		return add_alias(words[WORD_ID], words[WORD_TEXT]);
	if (words[WORD_SIZES] == SIZES_SCOPES)
		return add_scopes(words[WORD_ID], &words[WORD_TEXT], nr_words - WORD_TEXT);
	nr_text = DIV_ROUND_UP(size_of(words, SIZE_NAME) + size_of(words, SIZE_FILE), sizeof(u64));
	nr_rows = size_of(words, SIZE_ROWS);
	if (size_of(words, SIZE_NAME) > INTERP_MAX_NAME ||
	    size_of(words, SIZE_FILE) > INTERP_MAX_NAME || WORD_TEXT + nr_text + nr_rows > nr_words)
		return 0;

	address = add_symbol(words, nr_text);
	function = address ? new_function(words[WORD_ID], nr_rows) : NULL;
	if (!function)
		return -ENOMEM;
	function->address = address;
	row = words + WORD_TEXT + nr_text;
	for (size_t i = 0; i < nr_rows; i++)
		function->rows[i] = (struct interp_row) { .start = row[i], .line = row[i] >> 32 };
	return 0;
}

/**
 * interp_function__expand - make up the addresses for a frame in generated code
 * @frame: The frame.
 * @ips: Gets an address for it and for each function that it is inlined in, innermost first.
 * @room: The most that fit.
 *
 * Return: How many there are, or 0 if they are not known.  -1 if @frame is an interpreter's, or its
 * function is unknown.
 */
int interp_function__expand(const struct unwind_interp_frame *frame, u64 *ips, size_t room)
{
	const struct function *function;

	if (!hashmap__find(&functions, &frame->function, &function) || !function->same->scopes)
		return -1;
	return interp_scopes__addresses(function->same->scopes,
					UNWIND_INTERP_POSITION(frame->where), ips, room);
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
	const struct interp_row *row;
	u32 line;

	if (!frame->function || !hashmap__find(&functions, &frame->function, &function)) {
		*ip = interp_symbol__unknown(runtime);
		return false;
	}

	function = function->same;
	row = interp_rows__find(function->rows, function->nr_rows, position);
	line = row ? row->line : INTERP_LINE_UNKNOWN;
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
