// SPDX-License-Identifier: GPL-2.0
/*
 * The overflow list: user stacks for which the ring buffer has no room.
 *
 * No event may be overwritten in a stopped trace or in a snapshot.  But such a buffer is
 * usually full, and it lacks the stacks of its last events, which are the ones that matter
 * most.  Those stacks are kept in a list beside the buffer.  The trace and snapshot files show
 * them after the last event.  A consuming reader, such as trace_pipe, gets them once it has
 * emptied the buffer.
 */
#include <linux/rcupdate.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "trace_unwind.h"

/* The limit for each instance.  It holds about 25,000 stacks with the names of their files. */
#define MAX_OVERFLOW_BYTES	SZ_16M
/* The most stacks to move to the ring buffer in one go, which bounds the time under the lock. */
#define REFILL_BATCH	32

/**
 * struct trace_unwind_tail - what an open trace file shows besides the ring buffer's events
 * @missing: The number of cookies that have no stack, or a negative error if that is not
 *	known.
 * @size: The number of bytes in @stacks.
 * @pos: The offset in @stacks of the next stack to show.
 * @stacks: Copies of the file's items of the overflow list, one after another.
 */
struct trace_unwind_tail {
	long	missing;
	size_t	size;
	size_t	pos;
	u8	stacks[] __aligned(8);
};

static size_t item_size(size_t entry_size)
{
	return ALIGN(offsetof(struct trace_unwind_overflow, entry) + entry_size, sizeof(u64));
}

static void drop(struct trace_unwind *unwind, struct trace_unwind_overflow *item)
{
	list_del(&item->node);
	WRITE_ONCE(unwind->overflow_bytes, unwind->overflow_bytes - item_size(item->size));
	kfree(item);
}

/**
 * trace_unwind_overflow_alloc - allocate an item for the overflow list
 * @entry_size: The size of the event that the item is to hold.
 *
 * Context: Does not sleep.
 * Return: The item, for trace_unwind_overflow_add(), or NULL if there is no memory.
 */
struct trace_unwind_overflow *trace_unwind_overflow_alloc(size_t entry_size)
{
	struct trace_unwind_overflow *item = kmalloc(item_size(entry_size), GFP_NOWAIT);

	if (item)
		item->size = entry_size;
	return item;
}

/**
 * trace_unwind_overflow_add - append an item to the overflow list
 * @unwind: The instance.
 * @item: The item, filled in.  The list owns it from now on.
 *
 * This also frees the stacks of snapshots that have been replaced, and then the oldest stacks
 * until the list is within its limit.
 *
 * Context: Task context.  Takes @unwind->overflow_lock.
 */
void trace_unwind_overflow_add(struct trace_unwind *unwind, struct trace_unwind_overflow *item)
{
	unsigned long oldest = trace_unwind_generation(unwind, true);
	struct trace_unwind_overflow *first, *next;

	spin_lock(&unwind->overflow_lock);
	list_add_tail(&item->node, &unwind->overflow);
	WRITE_ONCE(unwind->overflow_bytes, unwind->overflow_bytes + item_size(item->size));
	list_for_each_entry_safe(first, next, &unwind->overflow, node) {
		if (unwind->overflow_bytes <= MAX_OVERFLOW_BYTES && first->generation >= oldest)
			break;
		drop(unwind, first);
	}
	spin_unlock(&unwind->overflow_lock);
}

/**
 * trace_unwind_overflow_filter - free the unwanted stacks of one buffer
 * @unwind: The instance.
 * @generation: Identifies the buffer; see trace_unwind_generation().
 * @keep: Called under a spinlock for each stack, which is freed unless it returns true.  If
 *	NULL, all stacks of the buffer are freed.
 * @data: Passed to @keep.
 *
 * Context: Task context.  Takes @unwind->overflow_lock.
 */
void trace_unwind_overflow_filter(struct trace_unwind *unwind, unsigned long generation,
				  trace_unwind_keep_t keep, void *data)
{
	struct trace_unwind_overflow *item, *next;

	spin_lock(&unwind->overflow_lock);
	list_for_each_entry_safe(item, next, &unwind->overflow, node) {
		if (item->generation == generation && !(keep && keep(&item->entry, data)))
			drop(unwind, item);
	}
	spin_unlock(&unwind->overflow_lock);
}

/**
 * trace_unwind_overflow_free - free the whole overflow list
 * @unwind: The instance.  Nobody else can reach it any more, so no lock is taken.
 */
void trace_unwind_overflow_free(struct trace_unwind *unwind)
{
	struct trace_unwind_overflow *item, *next;

	list_for_each_entry_safe(item, next, &unwind->overflow, node)
		drop(unwind, item);
}

static bool is_for(const struct trace_unwind_overflow *item, const struct trace_iterator *iter,
		   unsigned long generation)
{
	return item->generation == generation &&
	       (iter->cpu_file == RING_BUFFER_ALL_CPUS || iter->cpu_file == item->cpu);
}

/**
 * trace_unwind_refill - move stacks from the overflow list to an emptied ring buffer
 * @iter: The iterator of a consuming reader that is about to look for more events.
 * @write: Copies one stack to a ring buffer, and tells whether that had room.
 *
 * Context: Task context, with interrupts on.
 */
void trace_unwind_refill(struct trace_iterator *iter, trace_unwind_write_t write)
{
	struct trace_unwind *unwind = trace_unwind_of(iter->tr);
	struct trace_unwind_overflow *item, *next;
	unsigned int left = REFILL_BATCH;
	unsigned long generation;

	if (!unwind || !READ_ONCE(unwind->overflow_bytes) || !trace_empty(iter))
		return;

	generation = trace_unwind_generation(unwind, trace_unwind_reads_snapshot(iter));
	spin_lock(&unwind->overflow_lock);
	list_for_each_entry_safe(item, next, &unwind->overflow, node) {
		if (!is_for(item, iter, generation))
			continue;
		if (!left-- || !write(iter->tr, iter->array_buffer->buffer, item))
			break;
		drop(unwind, item);
	}
	spin_unlock(&unwind->overflow_lock);
}

/**
 * trace_unwind_tail_open - give an iterator its own copy of the overflow list
 * @unwind: The instance.
 * @iter: The iterator of a file that is being opened.  Needs trace_unwind_tail_close().
 * @missing: The number of cookies without a stack, for the heading, or a negative error.
 *
 * With a copy, the file's text does not change however slowly it is read.
 *
 * Context: May sleep.
 */
void trace_unwind_tail_open(struct trace_unwind *unwind, struct trace_iterator *iter, long missing)
{
	bool snapshot = trace_unwind_reads_snapshot(iter);
	unsigned long generation = trace_unwind_generation(unwind, snapshot);
	size_t size, room = READ_ONCE(unwind->overflow_bytes);
	struct trace_unwind_tail *tail;
	struct trace_unwind_overflow *item;

	tail = kvmalloc(struct_size(tail, stacks, room), GFP_KERNEL | __GFP_NOWARN);
	if (!tail) {
		room = 0;
		missing = -ENOMEM;
		tail = kmalloc(sizeof(*tail), GFP_KERNEL | __GFP_NOFAIL);
	}
	*tail = (struct trace_unwind_tail) { .missing = missing };
	iter->unwind_tail = tail;

	spin_lock(&unwind->overflow_lock);
	list_for_each_entry(item, &unwind->overflow, node) {
		size = item_size(item->size);
		if (is_for(item, iter, generation) && size <= room - tail->size) {
			memcpy(tail->stacks + tail->size, item, size);
			tail->size += size;
		}
	}
	spin_unlock(&unwind->overflow_lock);
}

/**
 * trace_unwind_tail_next - advance to the next stack from the overflow list
 * @iter: An iterator that is past the last event of its ring buffer.
 *
 * Context: Any.
 * Return: true if there is another stack, which is then the current entry of @iter.
 */
bool trace_unwind_tail_next(struct trace_iterator *iter)
{
	struct trace_unwind_tail *tail = iter->unwind_tail;
	struct trace_unwind_overflow *item;

	if (!tail || tail->pos == tail->size)
		return false;
	item = (void *)tail->stacks + tail->pos;
	tail->pos += item_size(item->size);

	iter->ent = &item->entry.ent;
	iter->ent_size = item->size;
	iter->cpu = item->cpu;
	iter->ts = item->time;
	iter->lost_events = 0;
	iter->idx++;
	return true;
}

/**
 * trace_unwind_tail_rewind - go back to the first stack from the overflow list
 * @iter: An iterator that is starting again from its first event.
 */
void trace_unwind_tail_rewind(struct trace_iterator *iter)
{
	if (iter->unwind_tail)
		iter->unwind_tail->pos = 0;
}

/**
 * trace_unwind_tail_show_missing - say in the heading how many cookies have no stack
 * @iter: The iterator of the file.
 * @m: Receives the line, unless no stack is missing.
 */
void trace_unwind_tail_show_missing(const struct trace_iterator *iter, struct seq_file *m)
{
	long missing = iter->unwind_tail ? iter->unwind_tail->missing : 0;

	if (missing > 0)
		seq_printf(m, "# cookies without a user stack: %ld\n#\n", missing);
	else if (missing)
		seq_puts(m, "# cookies without a user stack: unknown\n#\n");
}

/**
 * trace_unwind_tail_close - free an iterator's copy of the overflow list
 * @iter: An iterator that is being freed.  It need not have a copy.
 */
void trace_unwind_tail_close(struct trace_iterator *iter)
{
	kvfree(iter->unwind_tail);
}
