// SPDX-License-Identifier: GPL-2.0
/* Write a profile as a gzipped protocol buffer.  The field numbers are those of profile.proto. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include <linux/kernel.h>

#include "profile.h"
#include "util/sframe/convert/bytes.h"
#include "util/utf8.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
	PROFILE_FUNCTION, PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD, PROFILE_COMMENT, PROFILE_DEFAULT_TYPE,
};

enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING, LABEL_NUMBER };
enum {
	MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE,
	MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};

enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

#define FLUSH_SIZE	(64 << 10)

static const char * const label_names[NR_PPROF_LABELS] = {
	[PPROF_LABEL_EVENT]	= "event",
	[PPROF_LABEL_PROCESS]	= "process",
	[PPROF_LABEL_THREAD]	= "thread",
	[PPROF_LABEL_CGROUP]	= "cgroup",
	[PPROF_LABEL_STACK_END]	= "stack_end",
	[PPROF_LABEL_PID]	= "pid",
	[PPROF_LABEL_TID]	= "tid",
};

/**
 * struct writer - the writing of one profile
 * @pprof: The profile.
 * @file: Where it goes.
 * @profile: The fields of the top message that @file has yet to get.
 * @message: The message that is being made for such a field.
 * @inner: The message or packed array that is being made for a field of @message.
 * @labels: The indices of label_names[] in the profile's strings.
 * @err: 0, or the first error.
 */
struct writer {
	struct pprof		*pprof;
	gzFile			file;
	struct sframe_bytes	profile;
	struct sframe_bytes	message;
	struct sframe_bytes	inner;
	u32			labels[NR_PPROF_LABELS];
	int			err;
};

static void put_varint(struct sframe_bytes *out, u64 value)
{
	u8 bytes[10], *end = bytes;

	for (; value >= 0x80; value >>= 7)
		*end++ = value | 0x80;
	*end++ = value;
	sframe_bytes__put(out, bytes, end - bytes);
}

/* Writes an integer field. 0 is omitted, since a missing protobuf field reads as 0. */
static void put_number(struct sframe_bytes *out, int field, u64 value)
{
	if (!value)
		return;
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

static void put_bytes(struct sframe_bytes *out, int field, const void *data, size_t size)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, size);
	if (size)
		sframe_bytes__put(out, data, size);
}

/* Makes @from a field of @out, and empties @from for the next use. */
static void put_nested(struct sframe_bytes *out, int field, struct sframe_bytes *from)
{
	put_bytes(out, field, from->data, from->size);
	out->failed |= from->failed;
	from->size = 0;
}

static void flush(struct writer *w)
{
	if (!w->err && w->profile.failed)
		w->err = -ENOMEM;
	if (!w->err && w->profile.size && !gzwrite(w->file, w->profile.data, w->profile.size))
		w->err = errno ? -errno : -EIO;
	w->profile.size = 0;
}

static void end_message(struct writer *w, int field)
{
	put_nested(&w->profile, field, &w->message);
	if (w->profile.size >= FLUSH_SIZE)
		flush(w);
}

static void put_type(struct writer *w, int field, const struct pprof_type *type)
{
	put_number(&w->message, TYPE_NAME, type->name);
	put_number(&w->message, TYPE_UNIT, type->unit);
	end_message(w, field);
}

/*
 * Returns the mean period of the default type's samples.  A profile has only one period, but perf
 * varies the period to maintain a sampling frequency.
 */
static u64 mean_period(struct pprof *pprof)
{
	const struct pprof_entry *entry;
	u64 count = 0, period = 0;

	pprof_table__for_each(&pprof->samples, entry) {
		if (((const struct pprof_sample *)entry->key)->type != pprof->default_type)
			continue;
		count += entry->values[PPROF_COUNT];
		period += entry->values[PPROF_PERIOD];
	}
	return count ? period / count : 1;
}

static void put_header(struct writer *w)
{
	struct pprof *pprof = w->pprof;
	struct pprof_type samples = {
		pprof__string(pprof, "samples"), pprof__string(pprof, "count")
	};
	const struct pprof_entry *entry;

	put_type(w, PROFILE_SAMPLE_TYPE, &samples);
	pprof_table__for_each(&pprof->types, entry) {
		const struct pprof_type *type = entry->key;

		put_type(w, PROFILE_SAMPLE_TYPE, type);
		if (entry->id != pprof->default_type)
			continue;
		put_type(w, PROFILE_PERIOD_TYPE, type);
		put_number(&w->profile, PROFILE_PERIOD, mean_period(pprof));
		put_number(&w->profile, PROFILE_DEFAULT_TYPE, type->name);
	}
	put_number(&w->profile, PROFILE_TIME, pprof->time);
	put_number(&w->profile, PROFILE_DURATION, pprof->duration);
	put_number(&w->profile, PROFILE_COMMENT, pprof->comment);
}

static void put_sample(struct writer *w, const struct pprof_entry *entry)
{
	const struct pprof_sample *sample = entry->key;

	for (size_t i = 0; i < (entry->size - sizeof(*sample)) / sizeof(u32); i++)
		put_varint(&w->inner, sample->locations[i]);
	put_nested(&w->message, SAMPLE_LOCATIONS, &w->inner);

	put_varint(&w->inner, entry->values[PPROF_COUNT]);
	for (size_t type = 1; type <= hashmap__size(&w->pprof->types.map); type++)
		put_varint(&w->inner, type == sample->type ? entry->values[PPROF_PERIOD] : 0);
	put_nested(&w->message, SAMPLE_VALUES, &w->inner);

	for (int i = 0; i < NR_PPROF_LABELS; i++) {
		if (!sample->labels[i])
			continue;
		put_number(&w->inner, LABEL_KEY, w->labels[i]);
		put_number(&w->inner, i < PPROF_LABEL_PID ? LABEL_STRING : LABEL_NUMBER,
			   sample->labels[i]);
		put_nested(&w->message, SAMPLE_LABEL, &w->inner);
	}
	end_message(w, PROFILE_SAMPLE);
}

/* As on a real machine, the kernel's addresses have the top bit set. */
static u64 mapping_start(const struct pprof_entry *entry)
{
	const struct pprof_mapping *mapping = entry->key;

	return (u64)mapping->is_kernel << 63 | entry->id << PPROF_OFFSET_BITS;
}

static void put_mapping(struct writer *w, const struct pprof_entry *entry)
{
	const struct pprof_mapping *mapping = entry->key;

	put_number(&w->message, MAPPING_ID, entry->id);
	put_number(&w->message, MAPPING_START, mapping_start(entry));
	put_number(&w->message, MAPPING_LIMIT, mapping_start(entry) + entry->values[0] + 1);
	put_number(&w->message, MAPPING_FILE, mapping->file);
	put_number(&w->message, MAPPING_BUILD_ID, mapping->build_id);
	/*
	 * Mark the mapping as fully symbolized.  Otherwise a viewer would look up names in whatever
	 * file has that path on the viewer's machine.
	 */
	for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		put_number(&w->message, field, true);
	end_message(w, PROFILE_MAPPING);
}

/* Returns an array that has each member of @table at the index of its ID, or NULL. */
static const struct pprof_entry **index_by_id(const struct pprof_table *table)
{
	const struct pprof_entry *entry, **index;

	index = calloc(hashmap__size(&table->map) + 1, sizeof(*index));
	if (!index)
		return NULL;
	pprof_table__for_each(table, entry)
		index[entry->id] = entry;
	return index;
}

static void put_location(struct writer *w, const struct pprof_entry *entry,
			 const struct pprof_entry **locations, const struct pprof_entry **mappings)
{
	const struct pprof_location *location = entry->key;

	put_number(&w->message, LOCATION_ID, entry->id);
	put_number(&w->message, LOCATION_MAPPING, location->mapping);
	if (location->mapping)
		put_number(&w->message, LOCATION_ADDRESS,
			   mapping_start(mappings[location->mapping]) + location->offset);
	for (; entry; entry = locations[location->caller]) {
		location = entry->key;
		put_number(&w->inner, LINE_FUNCTION, location->function);
		put_number(&w->inner, LINE_NUMBER, location->line);
		put_nested(&w->message, LOCATION_LINE, &w->inner);
	}
	end_message(w, PROFILE_LOCATION);
}

static void put_locations(struct writer *w)
{
	const struct pprof_entry **locations = index_by_id(&w->pprof->locations);
	const struct pprof_entry **mappings = index_by_id(&w->pprof->mappings);
	const struct pprof_entry *entry;

	w->profile.failed |= !locations || !mappings;
	pprof_table__for_each(&w->pprof->locations, entry) {
		if (locations && mappings)
			put_location(w, entry, locations, mappings);
	}
	free(locations);
	free(mappings);
}

/*
 * Writes a function, without a system name.  If the system name equalled the name, pprof would
 * mistake "py::<module>" or "[guessed]" for C++, and strip what is between the brackets.
 */
static void put_function(struct writer *w, const struct pprof_entry *entry)
{
	const struct pprof_function *function = entry->key;

	put_number(&w->message, FUNCTION_ID, entry->id);
	put_number(&w->message, FUNCTION_NAME, function->name);
	put_number(&w->message, FUNCTION_FILE, function->file);
	end_message(w, PROFILE_FUNCTION);
}

/* Writes a string, escaped, since most readers reject a profile if any string is not UTF-8. */
static void put_string(struct writer *w, const struct pprof_entry *entry)
{
	char *text = malloc(4 * entry->size + 1);

	w->message.failed |= !text;
	if (text)
		sframe_bytes__put(&w->message, text,
				  utf8__escape(text, entry->key, entry->size) - text);
	free(text);
	end_message(w, PROFILE_STRING);
}

static void put_profile(struct writer *w)
{
	struct pprof *pprof = w->pprof;
	const struct pprof_entry *entry;

	for (int i = 0; i < NR_PPROF_LABELS; i++)
		w->labels[i] = pprof__string(pprof, label_names[i]);
	put_header(w);
	w->profile.failed |= pprof->failed;

	pprof_table__for_each(&pprof->samples, entry) {
		if (entry->values[PPROF_COUNT] || entry->values[PPROF_PERIOD])
			put_sample(w, entry);
	}
	pprof_table__for_each(&pprof->mappings, entry)
		put_mapping(w, entry);
	put_locations(w);
	pprof_table__for_each(&pprof->functions, entry)
		put_function(w, entry);
	put_bytes(&w->profile, PROFILE_STRING, "", 0);
	pprof_table__for_each(&pprof->strings, entry)
		put_string(w, entry);
	flush(w);
}

/* Writes @pprof to @fd, which stays open.  Returns 0 or a negative errno. */
int pprof__write(struct pprof *pprof, int fd)
{
	struct writer w = { .pprof = pprof };
	int copy = dup(fd);

	if (copy < 0)
		return -errno;
	w.file = gzdopen(copy, "wb");
	if (!w.file) {
		close(copy);
		return -ENOMEM;
	}

	put_profile(&w);
	if (gzclose(w.file) != Z_OK && !w.err)
		w.err = errno ? -errno : -EIO;
	free(w.profile.data);
	free(w.message.data);
	free(w.inner.data);
	return w.err;
}
