// SPDX-License-Identifier: GPL-2.0
/*
 * The first pass over a file with deferred callchains: index every user stack by its thread and
 * cookie.
 *
 * A user stack is written when its thread returns to user space, which can be hours after the
 * sample.  With the index, the second pass can deliver each sample at once.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/zalloc.h>

#include "data.h"
#include "debug.h"
#include "deferred/file-backed-alloc.h"
#include "deferred/index.h"
#include "deferred/merge.h"
#include "event.h"
#include "evlist.h"
#include "interp/interp.h"
#include "sample.h"
#include "session.h"
#include "time-utils.h"

#define FIRST_SLOTS	1024
#define CHUNK_SIZE	(16 << 20)

/* Past this size, which holds about five million stacks, the index uses temporary files. */
size_t deferred_index__max_memory = 256 << 20;

/* An entry of the hash table.  The slot is free if @record is NULL. */
struct slot {
	/* Points into the mapped file, or to a copy if the file is compressed or byte-swapped. */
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
	struct slot		*slots;		/* hash table with linear probing */
	size_t			nr_slots;	/* a power of two */
	size_t			nr_stacks;
	u64			multiplier;
	struct file_backed_pool	pool;
	void			*chunk;		/* where the next record is copied */
	size_t			chunk_left;
	struct list_head	mappings;	/* mapped files and chunks of copies */
};

/* The scan of one file, which is mapped at @contents. */
struct file_scan {
	struct perf_scan	scan;
	struct deferred_index	*index;
	struct evlist		*evlist;
	const void		*contents;
};

static u32 deferred_index__hash(const struct deferred_index *index, u32 tid, u64 cookie)
{
	u64 hash = cookie * index->multiplier + tid;

	return ((hash ^ hash >> 32) * index->multiplier) >> 32;
}

/* Return the slot that holds the stack of @tid and @cookie, or the free slot for it. */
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

/**
 * deferred_index__find - look up a user stack
 * @index: The index of the file.
 * @tid: The thread of the sample.
 * @cookie: The cookie at the end of the sample's callchain.
 *
 * Return: The record, which is valid until @index is deleted, or NULL if the file has none.
 */
const struct perf_record_callchain_deferred *
deferred_index__find(const struct deferred_index *index, u32 tid, u64 cookie)
{
	return deferred_index__slot(index, tid, cookie)->record;
}

static int deferred_index__grow(struct deferred_index *index)
{
	size_t nr = 2 * index->nr_slots ?: FIRST_SLOTS;
	struct slot *slots = file_backed_pool__alloc(&index->pool, nr * sizeof(*slots));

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
	file_backed_pool__free(&index->pool, index->slots, index->nr_slots * sizeof(*slots));
	index->slots = slots;
	index->nr_slots = nr;
	return 0;
}

/* Have a mapping unmapped when @index is deleted.  On failure, unmap it at once. */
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
		index->chunk = file_backed_pool__alloc(&index->pool, CHUNK_SIZE);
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

	/*
	 * The kernel may write a stack to several ring buffers, and truncates each copy to fit
	 * its buffer.  Keep the deepest copy.
	 */
	slot = deferred_index__slot(index, tid, record->cookie);
	if (slot->record && !perf_record__has_more_frames(record, slot->record))
		return 0;

	if (copy)
		record = deferred_index__copy(index, record, record->header.size);
	if (!record)
		return -ENOMEM;
	index->nr_stacks += !slot->record;
	*slot = (struct slot) { record, tid, deferred_index__hash(index, tid, record->cookie) };
	return 0;
}

static int file_scan__record(struct perf_scan *scan, union perf_event *event, s64 file_offset)
{
	struct file_scan *file = container_of(scan, struct file_scan, scan);
	bool copy = file_offset < 0;
	const void *record = copy ? event : file->contents + file_offset;
	struct perf_sample sample;
	int err = 0;

	if (perf_event__is_interp_function(event))
		return interp_function__add(event);

	/* A malformed record is left for the second pass to report. */
	perf_sample__init(&sample, /*all=*/false);
	if (!evlist__parse_sample(file->evlist, event, &sample) && sample.callchain)
		err = deferred_index__add(file->index, sample.tid, record, copy);
	perf_sample__exit(&sample);
	return err;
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
				const struct perf_data_file *file, u64 offset, u64 size)
{
	struct file_scan file_scan = {
		.scan = {
			.file	= file,
			.offset	= offset,
			.size	= size,
			.type	= PERF_RECORD_CALLCHAIN_DEFERRED,
			.event	= file_scan__record,
		},
		.index	= index,
		.evlist	= session->evlist,
	};
	struct stat st;

	if (fstat(file->fd, &st))
		return -errno;
	if (!size || offset >= (u64)st.st_size)
		return 0;

	/*
	 * The index points to records in the file.  perf_session__scan() unmaps the file when it
	 * is done, so make a second mapping that lasts as long as the index.
	 */
	file_scan.contents = deferred_index__map(index, file->fd, st.st_size);
	if (IS_ERR(file_scan.contents))
		return PTR_ERR(file_scan.contents);

	return perf_session__scan(session, &file_scan.scan);
}

/**
 * deferred_index__new - read a recording and index its user stacks
 * @session: Reads a file or a directory, not a pipe.  Its tool gets no events.
 *
 * In a damaged file, only the stacks before the damage are indexed, and that is no error.
 *
 * Return: The index, to be freed with deferred_index__delete(), or an ERR_PTR().
 */
struct deferred_index *deferred_index__new(struct perf_session *session)
{
	struct deferred_index *index = zalloc(sizeof(*index));
	struct perf_data *data = session->data;
	int err;

	if (!index)
		return ERR_PTR(-ENOMEM);

	/* An unpredictable odd multiplier keeps a crafted file from making all keys collide. */
	index->multiplier = (rdclock() * 0x9e3779b97f4a7c15ULL) | 1;
	index->pool.max_memory = deferred_index__max_memory;
	INIT_LIST_HEAD(&index->mappings);

	err = deferred_index__grow(index) ?:
	      deferred_index__scan(index, session, &data->file,
				   session->header.data_offset, session->header.data_size);
	for (int i = 0; !err && perf_data__is_dir(data) && i < data->dir.nr; i++) {
		err = deferred_index__scan(index, session, &data->dir.files[i],
					   0, data->dir.files[i].size);
	}
	if (err) {
		deferred_index__delete(index);
		return ERR_PTR(err);
	}

	/* Messages are suppressed during a scan, so report this only now. */
	if (index->pool.full_dir)
		pr_debug("No room for the index in %s; using memory\n", index->pool.full_dir);
	pr_debug("Indexed %zu deferred callchains\n", index->nr_stacks);
	return index;
}

void deferred_index__delete(struct deferred_index *index)
{
	struct mapping *mapping, *next;

	if (!index)
		return;

	file_backed_pool__free(&index->pool, index->slots, index->nr_slots * sizeof(*index->slots));
	list_for_each_entry_safe(mapping, next, &index->mappings, node) {
		munmap(mapping->addr, mapping->size);
		free(mapping);
	}
	free(index);
}
