/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why a user stack ends where it does.
 *
 * A "status" is the word that the kernel records with a stack: an enum unwind_user_end, and the
 * flag UNWIND_USER_STATUS_GUESSED.  perf adds the reasons below.  A status of 0 means that
 * nothing is known.
 */
#ifndef __PERF_DEFERRED_STATUS_H
#define __PERF_DEFERRED_STATUS_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>
#include <linux/unwind_user.h>

struct callchain_cursor;
struct evlist;
struct map;
struct perf_record_callchain_deferred;
struct thread;
struct unwind_interp_stack;

enum {
	STACK_END_INTERPRETER	= 0xfb,	/* some of an interpreter's frames are missing */
	STACK_END_GUESSED	= 0xfc,	/* the label for UNWIND_USER_STATUS_GUESSED */
	STACK_END_UNKNOWN	= 0xfd,	/* the kernel gave a reason that perf does not know */
	STACK_END_MISSING	= 0xfe,	/* the record of the stack never came */
	STACK_END_IMMEDIATE	= 0xff,	/* the kernel could not defer the walk */
};

/* Return the reason in @status, without the flags. */
static inline u8 stack_end(u16 status)
{
	return status & UNWIND_USER_STATUS_END;
}

/* Replace the reason in @status, and keep its flags. */
static inline void stack_end__set(u16 *status, u8 end)
{
	*status = (*status & ~UNWIND_USER_STATUS_END) | end;
}

/* Whether the status is known, and the task had a user stack to walk. */
static inline bool stack_end__has_stack(u16 status)
{
	return stack_end(status) && stack_end(status) != UNWIND_USER_END_EXEC;
}

/* Whether the stack stops short of its outermost frame. */
static inline bool stack_end__is_cut(u16 status)
{
	return stack_end__has_stack(status) && stack_end(status) != UNWIND_USER_END_OUTERMOST;
}

/* Whether the stack reaches its outermost frame, and no step of the walk was a guess. */
static inline bool stack_end__is_whole(u16 status)
{
	return status == UNWIND_USER_END_OUTERMOST;
}

/*
 * A label is an extra frame, beyond the last real one, that says why a stack is not whole.  A
 * stack can have two: STACK_END_GUESSED, and the reason why the stack was cut.
 * --no-label-incomplete clears this variable, and no labels are then added.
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
const struct unwind_interp_stack *
evlist__interp_stack(struct evlist *evlist, const struct perf_record_callchain_deferred *record);

const char *stack_end__name(u16 status);
const char *stack_end__reason(u16 status);
const char *stack_end__word(u16 status, char *buf, size_t size);
u16 stack_end__parse(const char *text);
int stack_end__get_labels(u16 status, u8 labels[MAX_STACK_LABELS]);
const char *stack_end__label(u8 label, char buf[STACK_LABEL_SIZE]);
bool stack_end__is_label(const struct map *map);
int stack_end__append_label(u16 status, struct thread *thread, struct callchain_cursor *cursor);

#endif /* __PERF_DEFERRED_STATUS_H */
