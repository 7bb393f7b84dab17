// SPDX-License-Identifier: GPL-2.0
/*
 * The first pass over a file with deferred callchains: find every user stack.
 *
 * Damage ends the scan of a file without a word.  The second pass reports it,
 * after it has delivered the events that come before it.
 */
#include <byteswap.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/zalloc.h>

#include "compress.h"
#include "compressed-event.h"
#include "data.h"
#include "debug.h"
#include "deferred-index.h"
#include "event.h"
#include "evlist.h"
#include "memswap.h"
#include "sample.h"
#include "session.h"
#include "spill.h"
#include "time-utils.h"

#define FIRST_SLOTS	1024
#define CHUNK_SIZE	(16 << 20)

/* Past this, the index goes to a temporary file.  It is for some five million stacks. */
size_t deferred_index__max_memory = 256 << 20;

/* Free if there is no record. */
struct slot {
	/* In the mapped file, or in a chunk if the file has it in another form. */
	const struct perf_record_callchain_deferred	*record;
	u32						tid;
	u32						hash;
};

struct mapping {
	struct list_head	node;
	void			*addr;
	size_t			size;
};

struct deferred_index {
	struct slot		*slots;		/* probed linearly */
	size_t			nr_slots;	/* a power of two */
	size_t			nr_stacks;
	u64			multiplier;
	struct spill		spill;
	void			*chunk;		/* the unused part of the last */
	size_t			chunk_left;
	struct list_head	mappings;	/* files and chunks */
};

/* The state of the pass over one file. */
struct scan {
	struct deferred_index	*index;
	struct perf_session	*session;
	struct zstd_data	zstd;
	void			*unpacked;
	size_t			unpacked_size;	/* what is left of an unfinished event */
	u64			swapped[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
};

static u32 deferred_index__hash(const struct deferred_index *index, u32 tid, u64 cookie)
{
	u64 hash = cookie * index->multiplier + tid;

	return ((hash ^ hash >> 32) * index->multiplier) >> 32;
}

/* The slot of that stack, or else the one that it would take. */
static struct slot *deferred_index__slot(const struct deferred_index *index, u32 tid, u64 cookie)
{
	u32 hash = deferred_index__hash(index, tid, cookie);

	for (size_t i = hash; ; i++) {
		struct slot *slot = &index->slots[i & (index->nr_slots - 1)];

		if (!slot->record ||
		    (slot->hash == hash && slot->tid == tid && slot->record->cookie == cookie))
			return slot;
	}
}

/* The record stays valid as long as the index.  NULL if the file has none. */
const struct perf_record_callchain_deferred *
deferred_index__find(const struct deferred_index *index, u32 tid, u64 cookie)
{
	return deferred_index__slot(index, tid, cookie)->record;
}

static int deferred_index__grow(struct deferred_index *index)
{
	size_t nr = 2 * index->nr_slots ?: FIRST_SLOTS;
	struct slot *slots = spill__alloc(&index->spill, nr * sizeof(*slots));

	if (!slots)
		return -ENOMEM;

	for (size_t i = 0; i < index->nr_slots; i++) {
		size_t to = index->slots[i].hash;

		if (!index->slots[i].record)
			continue;
		while (slots[to & (nr - 1)].record)
			to++;
		slots[to & (nr - 1)] = index->slots[i];
	}
	spill__free(&index->spill, index->slots, index->nr_slots * sizeof(*slots));
	index->slots = slots;
	index->nr_slots = nr;
	return 0;
}

/* Unmaps it when the index goes, or at once if this fails. */
static int deferred_index__own(struct deferred_index *index, void *addr, size_t size)
{
	struct mapping *mapping = malloc(sizeof(*mapping));

	if (!mapping) {
		munmap(addr, size);
		return -ENOMEM;
	}
	mapping->addr = addr;
	mapping->size = size;
	list_add(&mapping->node, &index->mappings);
	return 0;
}

static const void *deferred_index__copy(struct deferred_index *index, const void *from, size_t size)
{
	if (index->chunk_left < size) {
		index->chunk_left = 0;
		index->chunk = spill__alloc(&index->spill, CHUNK_SIZE);
		if (!index->chunk || deferred_index__own(index, index->chunk, CHUNK_SIZE))
			return NULL;
		index->chunk_left = CHUNK_SIZE;
	}
	index->chunk += size;
	index->chunk_left -= size;
	return memcpy(index->chunk - size, from, size);
}

static int deferred_index__add(struct deferred_index *index, u32 tid,
			       const struct perf_record_callchain_deferred *record, bool copy)
{
	struct slot *slot;

	if (4 * index->nr_stacks >= 3 * index->nr_slots && deferred_index__grow(index))
		return -ENOMEM;

	/* The kernel repeats records, and cuts each to suit its ring buffer. */
	slot = deferred_index__slot(index, tid, record->cookie);
	if (slot->record && slot->record->nr >= record->nr)
		return 0;

	if (copy)
		record = deferred_index__copy(index, record, record->header.size);
	if (!record)
		return -ENOMEM;
	index->nr_stacks += !slot->record;
	*slot = (struct slot) { record, tid, deferred_index__hash(index, tid, record->cookie) };
	return 0;
}

/* Is there a whole event in the @size bytes at @event?  Gives its header. */
static bool scan__header(struct scan *scan, const void *event, u64 size,
			 struct perf_event_header *header)
{
	if (size < sizeof(*header))
		return false;

	memcpy(header, event, sizeof(*header));
	if (scan->session->header.needs_swap)
		perf_event_header__bswap(header);
	return header->size >= sizeof(*header) && header->size <= size;
}

static int scan__record(struct scan *scan, union perf_event *event,
			const struct perf_event_header *header, bool copy)
{
	struct perf_sample sample;
	int err = 0;

	if (scan->session->header.needs_swap) {
		event = memcpy(scan->swapped, event, header->size);
		event->header = *header;
		mem_bswap_64(&scan->swapped[1], header->size - sizeof(*header));
		copy = true;
	}

	perf_sample__init(&sample, /*all=*/false);
	if (!evlist__parse_sample(scan->session->evlist, event, &sample) && sample.callchain)
		err = deferred_index__add(scan->index, sample.tid, &event->callchain_deferred,
					  copy);
	perf_sample__exit(&sample);
	return err;
}

/* Returns 0 to go on, 1 at damage, or a negative error. */
static int scan__compressed(struct scan *scan, void *event, const struct perf_event_header *packed)
{
	size_t room = scan->session->header.env.comp_mmap_len;
	struct perf_event_header header;
	size_t left, size;
	void *pos, *data;

	if (!scan->unpacked) {
		scan->unpacked = calloc(room / PERF_SAMPLE_MAX_SIZE + 2, PERF_SAMPLE_MAX_SIZE);
		if (!scan->unpacked)
			return -ENOMEM;
	}

	pos = scan->unpacked;
	data = perf_event__compressed_data(event, packed, scan->session->header.needs_swap, &size);
	left = zstd_decompress_stream(&scan->zstd, data, size, pos + scan->unpacked_size, room);
	if (!left)
		return 1;

	for (left += scan->unpacked_size; scan__header(scan, pos, left, &header);
	     pos += header.size, left -= header.size) {
		if (header.type == PERF_RECORD_CALLCHAIN_DEFERRED) {
			int err = scan__record(scan, pos, &header, /*copy=*/true);

			if (err)
				return err;
		}
	}

	/* The next compressed record has the rest of the last event. */
	if (left >= PERF_SAMPLE_MAX_SIZE)
		return 1;
	memmove(scan->unpacked, pos, left);
	scan->unpacked_size = left;
	return 0;
}

/* Some events are followed by data that their headers do not count. */
static u64 scan__trailing_size(struct scan *scan, const union perf_event *event,
			       const struct perf_event_header *header)
{
	bool swap = scan->session->header.needs_swap;

	if (header->type == PERF_RECORD_AUXTRACE && header->size >= sizeof(event->auxtrace))
		return swap ? bswap_64(event->auxtrace.size) : event->auxtrace.size;
	if (header->type == PERF_RECORD_HEADER_TRACING_DATA &&
	    header->size >= sizeof(event->tracing_data))
		return swap ? bswap_32(event->tracing_data.size) : event->tracing_data.size;
	return 0;
}

static int scan__events(struct scan *scan, void *pos, u64 left)
{
	struct perf_event_header header;
	int err = 0;

	while (!err && !session_done() && scan__header(scan, pos, left, &header)) {
		u64 trailing = scan__trailing_size(scan, pos, &header);

		if (trailing > left - header.size)
			break;

		if (header.type == PERF_RECORD_CALLCHAIN_DEFERRED)
			err = scan__record(scan, pos, &header, /*copy=*/false);
		else if (header.type == PERF_RECORD_COMPRESSED ||
			 header.type == PERF_RECORD_COMPRESSED2)
			err = scan__compressed(scan, pos, &header);

		pos += header.size + trailing;
		left -= header.size + trailing;
	}
	return min(err, 0);
}

static void *deferred_index__map(struct deferred_index *index, int fd, u64 size)
{
	void *addr;

	if (size != (size_t)size)
		return ERR_PTR(-EFBIG);

	addr = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (addr == MAP_FAILED)
		return ERR_PTR(-errno);

	return deferred_index__own(index, addr, size) ? ERR_PTR(-ENOMEM) : addr;
}

static int deferred_index__scan(struct deferred_index *index, struct perf_session *session,
				int fd, u64 offset, u64 size)
{
	struct scan *scan;
	struct stat st;
	void *addr;
	int err;

	/* The header may promise more than the file holds. */
	if (fstat(fd, &st))
		return -errno;
	if (!size || offset >= (u64)st.st_size)
		return 0;
	size = min_t(u64, size, st.st_size - offset);

	addr = deferred_index__map(index, fd, offset + size);
	if (IS_ERR(addr))
		return PTR_ERR(addr);

	scan = zalloc(sizeof(*scan));
	if (!scan)
		return -ENOMEM;
	scan->index = index;
	scan->session = session;
	zstd_init(&scan->zstd, 0);

	err = scan__events(scan, addr + offset, size);

	zstd_fini(&scan->zstd);
	free(scan->unpacked);
	free(scan);
	return err;
}

/* Reads the file or directory of @session, not a pipe.  May return an ERR_PTR(). */
struct deferred_index *deferred_index__new(struct perf_session *session)
{
	struct deferred_index *index = zalloc(sizeof(*index));
	struct perf_data *data = session->data;
	int err;

	if (!index)
		return ERR_PTR(-ENOMEM);

	/* Odd, and not known in advance, so that no file can aim at one bucket. */
	index->multiplier = (rdclock() * 0x9e3779b97f4a7c15ULL) | 1;
	index->spill.max_memory = deferred_index__max_memory;
	INIT_LIST_HEAD(&index->mappings);

	err = deferred_index__grow(index) ?:
	      deferred_index__scan(index, session, perf_data__fd(data),
				   session->header.data_offset, session->header.data_size);
	for (int i = 0; !err && perf_data__is_dir(data) && i < data->dir.nr; i++) {
		err = deferred_index__scan(index, session, data->dir.files[i].fd,
					   0, data->dir.files[i].size);
	}
	if (err) {
		deferred_index__delete(index);
		return ERR_PTR(err);
	}

	pr_debug("Indexed %zu deferred callchains\n", index->nr_stacks);
	return index;
}

void deferred_index__delete(struct deferred_index *index)
{
	struct mapping *mapping, *next;

	if (!index)
		return;

	spill__free(&index->spill, index->slots, index->nr_slots * sizeof(*index->slots));
	list_for_each_entry_safe(mapping, next, &index->mappings, node) {
		munmap(mapping->addr, mapping->size);
		free(mapping);
	}
	free(index);
}
