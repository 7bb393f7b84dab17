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
#include "data.h"
#include "debug.h"
#include "deferred-index.h"
#include "event.h"
#include "evlist.h"
#include "hashmap.h"
#include "memswap.h"
#include "sample.h"
#include "session.h"
#include "time-utils.h"

struct stack {
	u64						cookie;
	u32						tid;
	/* In the mapped file, or in copy[] if the file has it in another form. */
	const struct perf_record_callchain_deferred	*record;
	u64						copy[];
};

struct mapping {
	struct list_head	node;
	void			*addr;
	size_t			size;
};

struct deferred_index {
	struct hashmap		stacks;		/* a set of struct stack */
	u64			multiplier;
	struct list_head	mappings;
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

static size_t stack__hash(long key, void *ctx)
{
	const struct deferred_index *index = ctx;
	const struct stack *stack = (void *)key;

	return ((stack->cookie * index->multiplier + stack->tid) * index->multiplier) >> 32;
}

static bool stack__equal(long key1, long key2, void *ctx __maybe_unused)
{
	const struct stack *a = (void *)key1, *b = (void *)key2;

	return a->cookie == b->cookie && a->tid == b->tid;
}

/* The record stays valid as long as the index.  NULL if the file has none. */
const struct perf_record_callchain_deferred *
deferred_index__find(const struct deferred_index *index, u32 tid, u64 cookie)
{
	struct stack key = { .cookie = cookie, .tid = tid }, *stack;

	return hashmap__find(&index->stacks, &key, &stack) ? stack->record : NULL;
}

static int deferred_index__add(struct deferred_index *index, u32 tid,
			       const struct perf_record_callchain_deferred *record, bool copy)
{
	const struct perf_record_callchain_deferred *known;
	struct stack *stack, *old = NULL;
	int err;

	/* The kernel repeats records, and cuts each to suit its ring buffer. */
	known = deferred_index__find(index, tid, record->cookie);
	if (known && known->nr >= record->nr)
		return 0;

	stack = malloc(sizeof(*stack) + (copy ? record->header.size : 0));
	if (!stack)
		return -ENOMEM;
	stack->cookie = record->cookie;
	stack->tid = tid;
	stack->record = copy ? memcpy(stack->copy, record, record->header.size) : record;

	err = hashmap__set(&index->stacks, stack, stack, NULL, &old);
	free(err ? stack : old);
	return err;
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
static int scan__compressed(struct scan *scan, union perf_event *event, size_t size)
{
	size_t room = scan->session->header.env.comp_mmap_len;
	struct perf_event_header header;
	size_t left;
	void *pos;

	if (!scan->unpacked) {
		scan->unpacked = calloc(room / PERF_SAMPLE_MAX_SIZE + 2, PERF_SAMPLE_MAX_SIZE);
		if (!scan->unpacked)
			return -ENOMEM;
	}

	pos = scan->unpacked;
	left = zstd_decompress_stream(&scan->zstd, event->pack.data, size - sizeof(event->pack),
				      pos + scan->unpacked_size, room);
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
		else if (header.type == PERF_RECORD_COMPRESSED)
			err = scan__compressed(scan, pos, header.size);

		pos += header.size + trailing;
		left -= header.size + trailing;
	}
	return min(err, 0);
}

static void *deferred_index__map(struct deferred_index *index, int fd, u64 size)
{
	struct mapping *mapping;
	void *addr;

	if (size != (size_t)size)
		return ERR_PTR(-EFBIG);

	addr = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (addr == MAP_FAILED)
		return ERR_PTR(-errno);

	mapping = malloc(sizeof(*mapping));
	if (!mapping) {
		munmap(addr, size);
		return ERR_PTR(-ENOMEM);
	}
	mapping->addr = addr;
	mapping->size = size;
	list_add(&mapping->node, &index->mappings);
	return addr;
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
	hashmap__init(&index->stacks, stack__hash, stack__equal, index);
	INIT_LIST_HEAD(&index->mappings);

	err = deferred_index__scan(index, session, perf_data__fd(data),
				   session->header.data_offset, session->header.data_size);
	for (int i = 0; !err && perf_data__is_dir(data) && i < data->dir.nr; i++) {
		err = deferred_index__scan(index, session, data->dir.files[i].fd,
					   0, data->dir.files[i].size);
	}
	if (err) {
		deferred_index__delete(index);
		return ERR_PTR(err);
	}

	pr_debug("Indexed %zu deferred callchains\n", hashmap__size(&index->stacks));
	return index;
}

void deferred_index__delete(struct deferred_index *index)
{
	struct mapping *mapping, *next;
	struct hashmap_entry *entry;
	size_t bucket;

	if (!index)
		return;

	hashmap__for_each_entry((&index->stacks), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&index->stacks);

	list_for_each_entry_safe(mapping, next, &index->mappings, node) {
		munmap(mapping->addr, mapping->size);
		free(mapping);
	}
	free(index);
}
