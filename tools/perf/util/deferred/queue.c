// SPDX-License-Identifier: GPL-2.0
/*
 * Pair samples with their user stacks in a stream that can be read only once.
 *
 * A sample waits for its stack, and all later events wait behind it.  Were they
 * to pass, the sample would be out of order, and would be resolved against the
 * maps and names of a later time.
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
#include "deferred-queue.h"
#include "event.h"
#include "evlist.h"
#include "hashmap.h"

/* A CPU-wide event samples a thread after its EXIT record too, and that stack comes last. */
#define EXIT_GRACE	NSEC_PER_SEC

/* Shared by the queued samples with its cookie, and by its thread while current. */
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
	struct stack		*stack;		/* of a deferred sample */
	size_t			size;
	u64			copy[];
};

struct deferred_queue {
	struct list_head		entries;
	size_t				size;
	size_t				max_size;
	struct hashmap			threads;	/* tid -> current struct stack */
	struct list_head		exits;		/* those of dead threads, oldest first */
	u64				expired;	/* samples up to then wait no more */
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

/* The thread has moved on.  If its last stack has not come by now, it is lost. */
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

	/* With no time stamps, the time is -1. */
	list_for_each_entry_safe(stack, next, &queue->exits, exit_node) {
		if (now != (u64)-1 && (s64)(now - stack->exit_time) < (s64)EXIT_GRACE)
			break;
		deferred_queue__retire(queue, stack->tid);
	}
}

/* Note what the event of @entry says about the stack of its thread. */
static int deferred_queue__track(struct deferred_queue *queue, struct entry *entry)
{
	const struct perf_sample *sample = &entry->held.sample;
	const union perf_event *event = entry->held.event;
	struct stack *stack;

	deferred_queue__track_exits(queue, &entry->held);
	if (!sample->deferred_cookie)
		return 0;

	/* A stack that was read from outside can come after the thread's next samples. */
	if (!sample->deferred_callchain && hashmap__find(&queue->threads, sample->tid, &stack) &&
	    stack->cookie != sample->deferred_cookie && !stack->record)
		return 0;

	stack = deferred_queue__findnew(queue, sample->tid, sample->deferred_cookie);
	if (!stack)
		return -ENOMEM;

	if (sample->deferred_callchain) {
		entry->stack = stack;
		stack->users++;
	} else if (!stack->record || stack->record->nr < event->callchain_deferred.nr) {
		free(stack->record);
		stack->record = memdup(event, event->header.size);
		if (!stack->record)
			return -ENOMEM;
	}
	return 0;
}

/* Deliver the events that need not wait, and others until @max_size bytes are left. */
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

/* Events must come in time order.  They are delivered in that order, now or later. */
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

	/* Parse only once, since parsing swaps some fields in place. */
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

int deferred_queue__flush(struct deferred_queue *queue)
{
	return deferred_queue__drain(queue, 0);
}

/* The stacks for the samples up to @time have either come or been lost. */
int deferred_queue__expire(struct deferred_queue *queue, u64 time)
{
	queue->expired = time;
	return deferred_queue__drain(queue, queue->max_size);
}

bool deferred_queue__is_empty(const struct deferred_queue *queue)
{
	return list_empty(&queue->entries);
}

/* With more than @max_size bytes in the queue, the oldest sample stops waiting. */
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
