// SPDX-License-Identifier: GPL-2.0
/*
 * User stacks that come too late for the ring buffer.
 *
 * A trace that has been stopped, and a snapshot, must keep their events.  But they are
 * mostly full, and lack the stacks of their last events, which matter most.  Those stacks
 * are kept in a list.  The text of the trace shows them after its last event, and a reader
 * that consumes events gets them once it has made room.
 */
#include <linux/rcupdate.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "trace_unwind.h"

/* For an instance: some 25,000 stacks with the names of their files */
#define MAX_LATE_BYTES	SZ_16M
/* So many are moved to the ring buffer under the lock at a time. */
#define REFILL_BATCH	32

/**
 * struct trace_unwind_tail - what an open trace file shows beyond the ring buffer
 * @missing: How many cookies have no stack, or a negative error if that is not known.
 * @size: The bytes in @stacks.
 * @pos: Where the next to be shown is.
 * @stacks: Copies of some &struct trace_unwind_late, one after another.
 */
struct trace_unwind_tail {
	long	missing;
	size_t	size;
	size_t	pos;
	u8	stacks[] __aligned(8);
};

static size_t late_size(size_t entry_size)
{
	return ALIGN(offsetof(struct trace_unwind_late, entry) + entry_size, sizeof(u64));
}

static void drop(struct trace_unwind *unwind, struct trace_unwind_late *late)
{
	list_del(&late->node);
	WRITE_ONCE(unwind->late_bytes, unwind->late_bytes - late_size(late->size));
	kfree(late);
}

/* Returns NULL if there is no memory.  Does not sleep. */
struct trace_unwind_late *trace_unwind_late_alloc(size_t entry_size)
{
	struct trace_unwind_late *late = kmalloc(late_size(entry_size), GFP_NOWAIT);

	if (late)
		late->size = entry_size;
	return late;
}

/* Takes over @late.  Drops the stacks of earlier snapshots, and past the limit the oldest. */
void trace_unwind_late_add(struct trace_unwind *unwind, struct trace_unwind_late *late)
{
	unsigned long oldest = trace_unwind_generation(unwind, true);
	struct trace_unwind_late *first, *next;

	spin_lock(&unwind->late_lock);
	list_add_tail(&late->node, &unwind->late);
	WRITE_ONCE(unwind->late_bytes, unwind->late_bytes + late_size(late->size));
	list_for_each_entry_safe(first, next, &unwind->late, node) {
		if (unwind->late_bytes <= MAX_LATE_BYTES && first->generation >= oldest)
			break;
		drop(unwind, first);
	}
	spin_unlock(&unwind->late_lock);
}

/* Calls @keep for each stack of @generation, under a spinlock, and drops it unless true. */
void trace_unwind_late_filter(struct trace_unwind *unwind, unsigned long generation,
			      bool (*keep)(const struct user_unwind_stack_entry *entry, void *data),
			      void *data)
{
	struct trace_unwind_late *late, *next;

	spin_lock(&unwind->late_lock);
	list_for_each_entry_safe(late, next, &unwind->late, node) {
		if (late->generation == generation && !(keep && keep(&late->entry, data)))
			drop(unwind, late);
	}
	spin_unlock(&unwind->late_lock);
}

/* For an instance to which no more stacks can come. */
void trace_unwind_late_free(struct trace_unwind *unwind)
{
	while (!list_empty(&unwind->late))
		drop(unwind, list_first_entry(&unwind->late, struct trace_unwind_late, node));
}

static bool is_for(const struct trace_unwind_late *late, const struct trace_iterator *iter,
		   unsigned long generation)
{
	return late->generation == generation &&
	       (iter->cpu_file == RING_BUFFER_ALL_CPUS || iter->cpu_file == late->cpu);
}

/**
 * trace_unwind_refill - move late stacks to a ring buffer that its reader has emptied
 * @iter: Of a reader that consumes events, and is about to look for more.
 *
 * Context: Task context, with interrupts on.
 */
void trace_unwind_refill(struct trace_iterator *iter)
{
	struct trace_unwind *unwind = trace_unwind_of(iter->tr);
	struct trace_unwind_late *late, *next;
	unsigned int left = REFILL_BATCH;
	unsigned long generation;

	if (!unwind || !READ_ONCE(unwind->late_bytes) || !trace_empty(iter))
		return;

	generation = trace_unwind_generation(unwind, trace_unwind_reads_snapshot(iter));
	spin_lock(&unwind->late_lock);
	list_for_each_entry_safe(late, next, &unwind->late, node) {
		if (!is_for(late, iter, generation))
			continue;
		if (!left-- || !trace_unwind_write_late(iter->tr, iter->array_buffer->buffer, late))
			break;
		drop(unwind, late);
	}
	spin_unlock(&unwind->late_lock);
}

/* Gives @iter a copy of its late stacks, so that it reads the same however long it takes. */
void trace_unwind_tail_open(struct trace_unwind *unwind, struct trace_iterator *iter, long missing)
{
	bool snapshot = trace_unwind_reads_snapshot(iter);
	unsigned long generation = trace_unwind_generation(unwind, snapshot);
	size_t size, room = READ_ONCE(unwind->late_bytes);
	struct trace_unwind_tail *tail;
	struct trace_unwind_late *late;

	tail = kvmalloc(struct_size(tail, stacks, room), GFP_KERNEL | __GFP_NOWARN);
	if (!tail) {
		room = 0;
		missing = -ENOMEM;
		tail = kmalloc(sizeof(*tail), GFP_KERNEL | __GFP_NOFAIL);
	}
	*tail = (struct trace_unwind_tail) { .missing = missing };
	iter->unwind_tail = tail;

	spin_lock(&unwind->late_lock);
	list_for_each_entry(late, &unwind->late, node) {
		size = late_size(late->size);
		if (is_for(late, iter, generation) && size <= room - tail->size) {
			memcpy(tail->stacks + tail->size, late, size);
			tail->size += size;
		}
	}
	spin_unlock(&unwind->late_lock);
}

/**
 * trace_unwind_tail_next - go on to the next late stack
 * @iter: Is past the last event of its ring buffer.
 *
 * Context: Any.
 * Return: Whether there is one.  It is then the present entry of @iter.
 */
bool trace_unwind_tail_next(struct trace_iterator *iter)
{
	struct trace_unwind_tail *tail = iter->unwind_tail;
	struct trace_unwind_late *late;

	if (!tail || tail->pos == tail->size)
		return false;
	late = (void *)tail->stacks + tail->pos;
	tail->pos += late_size(late->size);

	iter->ent = &late->entry.ent;
	iter->ent_size = late->size;
	iter->cpu = late->cpu;
	iter->ts = late->time;
	iter->lost_events = 0;
	iter->idx++;
	return true;
}

/* For when @iter starts again from its first event. */
void trace_unwind_tail_rewind(struct trace_iterator *iter)
{
	if (iter->unwind_tail)
		iter->unwind_tail->pos = 0;
}

/* Adds to the heading of the trace, if some of its cookies have no stack. */
void trace_unwind_tail_show_missing(const struct trace_iterator *iter, struct seq_file *m)
{
	long missing = iter->unwind_tail ? iter->unwind_tail->missing : 0;

	if (missing > 0)
		seq_printf(m, "# cookies without a user stack: %ld\n#\n", missing);
	else if (missing)
		seq_puts(m, "# cookies without a user stack: unknown\n#\n");
}

void trace_unwind_tail_close(struct trace_iterator *iter)
{
	kvfree(iter->unwind_tail);
}
