/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The registry connects tracers with the tasks whose stacks they have asked for.  tracer.c
 * lists the tracers, request.c notes a request in the task, deliver.c walks and answers, and
 * exit.c does the same for an exiting task.
 *
 * A task's state is changed only by the task itself and by whatever interrupts it.  So a
 * request from an interrupt or an NMI can arrive in the middle of any function here, even in
 * the middle of another request.  But the interrupting request always finishes before the
 * interrupted code resumes, so a cmpxchg is all the synchronization that is needed.
 */
#ifndef _KERNEL_UNWIND_REGISTRY_H
#define _KERNEL_UNWIND_REGISTRY_H

#include <linux/bitfield.h>
#include <linux/hashtable.h>
#include <linux/unwind_deferred.h>

/* The fields of unwind_task::state, besides UNWIND_STATE_ACTIVE */
#define STATE_PENDING	BIT(1)		/* some slot may be pending */
#define STATE_QUEUED	BIT(2)		/* the task_work is on the task's list */
#define STATE_FINAL	BIT(3)		/* the task is exiting, and has made its last walk */
#define STATE_DEAD	BIT(4)		/* the task has made its last delivery */
#define STATE_COOKIE	GENMASK(63, 5)	/* the present cookie, or else the last one */

/*
 * The fields of each of unwind_task::slots.  A slot holds one tracer's request for the current
 * cookie.  A free slot is 0.
 */
#define SLOT_PENDING	BIT(0)		/* the task has yet to deliver to this tracer */
#define SLOT_COLLECT	BIT(1)		/* not pending, but a collector should deliver */
#define SLOT_SERVED	GENMASK(3, 2)	/* how often the task has delivered for this cookie */
#define SLOT_CPU	GENMASK(19, 4)	/* where the request was made */
#define SLOT_TRACER	GENMASK(63, 20)	/* the tracer's id */

static_assert(CONFIG_NR_CPUS <= 1 << 16);

/*
 * The return to user space can itself be traced.  If repeated deliveries had no limit, each
 * would bring another request, and the task would never leave the kernel.
 */
#define UNWIND_MAX_DELIVERIES	FIELD_MAX(SLOT_SERVED)

#define for_each_slot(slot, info) \
	for (slot = (info)->slots; slot < (info)->slots + atomic_read(&(info)->nr_slots); slot++)

/* tracer.c */

#define UNWIND_TRACER_HASH_BITS	8

extern struct hlist_head unwind_tracers[1 << UNWIND_TRACER_HASH_BITS];
extern unsigned int unwind_depth_cap;

/*
 * Returns the tracer whose id is in the slot value @slot, or NULL if that tracer has been
 * unregistered.  Needs RCU.
 */
static inline struct unwind_tracer *unwind_slot_tracer(long slot)
{
	unsigned long id = FIELD_GET(SLOT_TRACER, slot);
	struct unwind_tracer *tracer;

	hash_for_each_possible_rcu(unwind_tracers, tracer, node, id) {
		if (tracer->id == id)
			break;
	}
	return tracer;
}

static inline unsigned int unwind_tracer_depth(const struct unwind_tracer *tracer)
{
	return min(READ_ONCE(tracer->max_depth), READ_ONCE(unwind_depth_cap));
}

bool unwind_exit_is_watched(unsigned int *depth);

/* request.c */

u64 unwind_get_cookie(struct unwind_task *info);

/* deliver.c */

unsigned int unwind_wanted_depth(struct unwind_task *info, bool *brief);
void unwind_walk_current(u64 cookie, unsigned int depth, const struct pt_regs *regs,
			 enum unwind_mode mode, bool brief);
void unwind_serve(const struct pt_regs *regs, enum unwind_mode mode);
void unwind_task_work(struct callback_head *work);

#endif /* _KERNEL_UNWIND_REGISTRY_H */
