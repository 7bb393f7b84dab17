// SPDX-License-Identifier: GPL-2.0
/*
 * Pair samples with their user stacks in a stream that can be read only once.
 *
 * A sample waits in the queue for its stack, and all later events wait behind the sample.  If
 * they overtook it, the sample would be delivered out of order, and its addresses would be
 * resolved against the mappings and names of a later time.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "debug.h"
#include "deferred/merge.h"
#include "deferred/queue.h"
#include "event.h"
#include "evlist.h"
#include "hashmap.h"
#include "interp/interp.h"

/*
 * How long to wait for the stack of a thread that has exited.  A CPU-wide event goes on
 * sampling a thread after its EXIT record, and the stack for those samples comes later still.
 */
#define EXIT_GRACE	NSEC_PER_SEC

/**
 * struct stack - a user stack that has arrived or is expected
 * @cookie: Identifies the stack within its thread.
 * @record: A copy of the stack's record, or NULL until that arrives.
 * @users: One reference for each queued sample with @cookie, and one while @current is set.
 * @current: This is the thread's latest stack, so @record may still arrive.
 * @tid: The thread.
 * @exit_time: The time of the thread's EXIT record, if there has been one.
 * @exit_node: Links the stack into deferred_queue.exits once the thread has exited.
 */
struct stack {
	u64					cookie;
	struct perf_record_callchain_deferred	*record;
	size_t					users;
	bool					current;
	u32					tid;
	u64					exit_time;
	struct list_head			exit_node;
};

struct entry {
	struct list_head	node;
	struct held_event	held;
	struct stack		*stack;		/* NULL unless the event is a deferred sample */
	size_t			size;
	u64			copy[];
};

struct deferred_queue {
	struct list_head		entries;
	size_t				size;
	size_t				max_size;
	struct hashmap			threads;	/* tid -> current struct stack */
	struct list_head		exits;		/* stacks of exited threads, by age */
	u64				expired;	/* see deferred_queue__expire() */
	deferred_queue__deliver_t	deliver;
	void				*data;
};

static size_t tid__hash(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool tid__equal(long key1, long key2, void *ctx __maybe_unused)
{
	return key1 == key2;
}

static void stack__put(struct stack *stack)
{
	if (stack && !--stack->users) {
		free(stack->record);
		free(stack);
	}
}

static void entry__delete(struct entry *entry)
{
	stack__put(entry->stack);
	perf_sample__exit(&entry->held.sample);
	free(entry);
}

static bool entry__waits(const struct entry *entry, const struct deferred_queue *queue)
{
	return entry->stack && entry->stack->current && !entry->stack->record &&
	       (!queue->expired || entry->held.sample.time > queue->expired);
}

/* Stop expecting the current stack of @tid.  If it has not arrived by now, it is lost. */
static void deferred_queue__retire(struct deferred_queue *queue, u32 tid)
{
	struct stack *stack;

	if (hashmap__delete(&queue->threads, tid, NULL, &stack)) {
		stack->current = false;
		list_del_init(&stack->exit_node);
		stack__put(stack);
	}
}

static struct stack *deferred_queue__findnew(struct deferred_queue *queue, u32 tid, u64 cookie)
{
	struct stack *stack;

	if (hashmap__find(&queue->threads, tid, &stack) && stack->cookie == cookie)
		return stack;

	deferred_queue__retire(queue, tid);

	stack = malloc(sizeof(*stack));
	if (!stack || hashmap__add(&queue->threads, tid, stack)) {
		free(stack);
		return NULL;
	}
	*stack = (struct stack){ .cookie = cookie, .users = 1, .current = true, .tid = tid };
	INIT_LIST_HEAD(&stack->exit_node);
	return stack;
}

static void deferred_queue__track_exits(struct deferred_queue *queue, const struct held_event *held)
{
	u64 now = held->sample.time;
	struct stack *stack, *next;

	if (held->event->header.type == PERF_RECORD_EXIT &&
	    hashmap__find(&queue->threads, held->sample.tid, &stack)) {
		stack->exit_time = now;
		list_move_tail(&stack->exit_node, &queue->exits);
	}

	/* Events without time stamps have the time -1, and then there is no grace period. */
	list_for_each_entry_safe(stack, next, &queue->exits, exit_node) {
		if (now != (u64)-1 && (s64)(now - stack->exit_time) < (s64)EXIT_GRACE)
			break;
		deferred_queue__retire(queue, stack->tid);
	}
}

/* Link a deferred sample to its stack, or store the record of a stack. */
static int deferred_queue__track(struct deferred_queue *queue, struct entry *entry)
{
	const struct perf_sample *sample = &entry->held.sample;
	const union perf_event *event = entry->held.event;
	struct stack *stack;

	if (perf_event__is_interp_function(event))
		return interp_function__add(event);

	deferred_queue__track_exits(queue, &entry->held);
	if (!sample->deferred_cookie) {
		/*
		 * A sample that contains its own stack is the first one since the thread entered
		 * the kernel.  So, as with a new cookie, stop waiting for the thread's previous
		 * stack.
		 */
		if (event->header.type == PERF_RECORD_SAMPLE && perf_sample__has_own_stack(sample))
			deferred_queue__retire(queue, sample->tid);
		return 0;
	}

	/*
	 * A stack that was collected by a remote walk can arrive after the thread's next samples,
	 * which have a newer cookie.  Ignore such an old record, or the queue would stop waiting
	 * for the stack of those samples.
	 */
	if (!sample->deferred_callchain && hashmap__find(&queue->threads, sample->tid, &stack) &&
	    stack->cookie != sample->deferred_cookie && !stack->record)
		return 0;

	stack = deferred_queue__findnew(queue, sample->tid, sample->deferred_cookie);
	if (!stack)
		return -ENOMEM;

	if (sample->deferred_callchain) {
		entry->stack = stack;
		stack->users++;
	} else if (!stack->record ||
		   perf_record__has_more_frames(&event->callchain_deferred, stack->record)) {
		free(stack->record);
		stack->record = memdup(event, event->header.size);
		if (!stack->record)
			return -ENOMEM;
	}
	return 0;
}

/*
 * Deliver events from the head of the queue, up to the first sample that waits for its stack.
 * While more than @max_size bytes are queued, no sample waits.
 */
static int deferred_queue__drain(struct deferred_queue *queue, size_t max_size)
{
	struct entry *entry, *next;

	list_for_each_entry_safe(entry, next, &queue->entries, node) {
		int err;

		if (entry__waits(entry, queue) && queue->size <= max_size)
			break;

		list_del(&entry->node);
		queue->size -= entry->size;
		err = queue->deliver(&entry->held, entry->stack ? entry->stack->record : NULL,
				     queue->data);
		entry__delete(entry);
		if (err)
			return err;
	}
	return 0;
}

/**
 * deferred_queue__add - queue a copy of an event, and deliver the events that are ready
 * @queue: The queue.
 * @evlist: The events of the recording, for parsing @event.
 * @event: One of the kernel's events.  Events must be added in time order, and keep that
 *	order.
 * @file_offset: Passed on with the event.
 * @file_path: Passed on with the event, and not copied.
 *
 * Return: 0, or a negative error, which may be that of the delivery callback.
 */
int deferred_queue__add(struct deferred_queue *queue, struct evlist *evlist,
			const union perf_event *event, u64 file_offset, const char *file_path)
{
	size_t size = sizeof(struct entry) + event->header.size;
	struct entry *entry = malloc(size);
	int err;

	if (!entry)
		return -ENOMEM;

	*entry = (struct entry){
		.held = { .file_offset = file_offset, .file_path = file_path },
		.size = size,
	};
	entry->held.event = memcpy(entry->copy, event, event->header.size);

	/*
	 * Parse the event once and keep the result.  Parsing byte-swaps some fields in place, so
	 * it cannot be repeated at delivery.
	 */
	err = evlist__parse_sample(evlist, entry->held.event, &entry->held.sample);
	if (err)
		pr_err("Can't parse sample, err = %d\n", err);
	else
		err = deferred_queue__track(queue, entry);
	if (err) {
		entry__delete(entry);
		return err;
	}

	list_add_tail(&entry->node, &queue->entries);
	queue->size += size;
	return deferred_queue__drain(queue, queue->max_size);
}

/* Deliver every queued event, with or without its stack.  Returns 0 or a negative error. */
int deferred_queue__flush(struct deferred_queue *queue)
{
	return deferred_queue__drain(queue, 0);
}

/*
 * Stop waiting for the stacks of the samples up to @time, and deliver the events that are then
 * ready.  Returns 0 or a negative error.
 */
int deferred_queue__expire(struct deferred_queue *queue, u64 time)
{
	queue->expired = time;
	return deferred_queue__drain(queue, queue->max_size);
}

bool deferred_queue__is_empty(const struct deferred_queue *queue)
{
	return list_empty(&queue->entries);
}

/**
 * deferred_queue__new - make an empty queue, for use by one thread
 * @max_size: When more bytes than this are queued, the oldest sample goes on without its
 *	stack.
 * @deliver: Gets each event as it leaves the queue.
 * @data: Passed to @deliver.
 *
 * Return: The queue, to be freed with deferred_queue__delete(), or NULL if memory ran out.
 */
struct deferred_queue *deferred_queue__new(size_t max_size, deferred_queue__deliver_t deliver,
					   void *data)
{
	struct deferred_queue *queue = zalloc(sizeof(*queue));

	if (!queue)
		return NULL;

	INIT_LIST_HEAD(&queue->entries);
	INIT_LIST_HEAD(&queue->exits);
	hashmap__init(&queue->threads, tid__hash, tid__equal, NULL);
	queue->max_size = max_size;
	queue->deliver = deliver;
	queue->data = data;
	return queue;
}

void deferred_queue__delete(struct deferred_queue *queue)
{
	struct hashmap_entry *thread;
	struct entry *entry, *next;
	size_t bucket;

	if (!queue)
		return;

	list_for_each_entry_safe(entry, next, &queue->entries, node)
		entry__delete(entry);
	hashmap__for_each_entry((&queue->threads), thread, bucket)
		stack__put(thread->pvalue);
	hashmap__clear(&queue->threads);
	free(queue);
}
