/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why a user stack ends where it does.  A "status" is the kernel's word, from
 * <linux/unwind_user.h>, or one of ours.  It is 0 if nothing is known.
 */
#ifndef __PERF_STACK_END_H
#define __PERF_STACK_END_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>
#include <linux/unwind_user.h>

struct callchain_cursor;
struct evlist;
struct map;
struct perf_data;
struct perf_record_callchain_deferred;
struct thread;

enum {
	STACK_END_GUESSED	= 0xfc,	/* only as a label, for UNWIND_USER_STATUS_GUESSED */
	STACK_END_UNKNOWN	= 0xfd,	/* the kernel named a reason that is new to us */
	STACK_END_MISSING	= 0xfe,	/* the sample's record never came */
	STACK_END_IMMEDIATE	= 0xff,	/* the kernel could not defer the walk */
};

static inline u8 stack_end(u16 status)
{
	return status & UNWIND_USER_STATUS_END;
}

static inline bool stack_end__has_stack(u16 status)
{
	return stack_end(status) && stack_end(status) != UNWIND_USER_END_EXEC;
}

static inline bool stack_end__is_cut(u16 status)
{
	return stack_end__has_stack(status) && stack_end(status) != UNWIND_USER_END_OUTERMOST;
}

/* Only a stack of which each step is proven, and that reaches its thread's entry point */
static inline bool stack_end__is_whole(u16 status)
{
	return status == UNWIND_USER_END_OUTERMOST;
}

/*
 * A label is a frame, beyond the last real one, that says why a stack is not whole.  It is
 * known by a reason for an end, or by STACK_END_GUESSED.  A stack can have one of each.
 */
extern bool stack_end__labels;
#define MAX_STACK_LABELS	2
#define STACK_LABEL_SIZE	32

#define OPT_STACK_END_LABELS						\
	OPT_BOOLEAN(0, "label-incomplete", &stack_end__labels,		\
		    "give each incomplete or guessed user stack a root that says so (default)")

void evlist__ask_for_stack_ends(struct evlist *evlist);
u16 evlist__stack_status(struct evlist *evlist,
			 const struct perf_record_callchain_deferred *record);

const char *stack_end__name(u16 status);
const char *stack_end__reason(u16 status);
const char *stack_end__word(u16 status, char *buf, size_t size);
u16 stack_end__parse(const char *text);
int stack_end__get_labels(u16 status, u8 labels[MAX_STACK_LABELS]);
const char *stack_end__label(u8 label, char buf[STACK_LABEL_SIZE]);
bool stack_end__is_label(const struct map *map);
int stack_end__append_label(u16 status, struct thread *thread, struct callchain_cursor *cursor);

/* stack-summary.c */
void perf_data__summarize_stacks(const struct perf_data *recorded, bool side_tables,
				 bool tasks_waited);

#endif /* __PERF_STACK_END_H */
