/* SPDX-License-Identifier: GPL-2.0 */
/* The sessions of deferred.c, and the state with which it writes a stack to their events. */
#ifndef _KERNEL_EVENTS_DEFERRED_SESSION_H
#define _KERNEL_EVENTS_DEFERRED_SESSION_H

#include <linux/perf_event.h>
#include <linux/unwind_deferred.h>

/**
 * struct perf_deferred_session - the events of one process that use deferred callchains
 * @tracer: Makes the events' requests, with the greatest depth that any has asked for.
 * @node: Links the session into the hash table of all sessions.
 * @owner: The process that opened the events.  The reference keeps a later process
 *	with the same number from matching.
 * @cgroup: The events' cgroup filter, or NULL.  The events hold the references.
 * @users: The reference count.  An inherited event takes no reference, because it keeps
 *	its parent alive.
 * @nr_exit_samplers: The number of events that can sample a task late in its exit.
 * @may_have_pending: A sample has made a request since the last collection from all tasks.
 *	Accessed without the lock.
 *
 * The fields are changed under sessions_lock.  The last user frees the session.
 */
struct perf_deferred_session {
	struct unwind_tracer	tracer;
	struct hlist_node	node;
	struct pid		*owner;
	struct cgroup		*cgroup;
	unsigned long		users;
	unsigned long		nr_exit_samplers;
	int			may_have_pending;
};

/**
 * struct perf_deferred_delivery - one stack on its way to the ring buffers
 * @session: The session that requested the stack.
 * @stack: The stack.
 * @interp: The frames of an interpreter that go with @stack, or NULL.
 * @check_room: Optional.  Tells whether a record of @size bytes may be written to @rb.
 * @skip_task_events: Do not write to the events that follow the task to any CPU.
 * @skip_cpu_events: Do not write to the events that are bound to a CPU.
 * @reached_cpu_event: Set once an event that is bound to a CPU has been given the record,
 *	even if its ring buffer was full.
 * @written: Set once a ring buffer has taken the record.
 */
struct perf_deferred_delivery {
	struct perf_deferred_session	*session;
	const struct unwind_stack	*stack;
	const struct unwind_interp_stack *interp;
	bool	(*check_room)(struct perf_deferred_delivery *delivery, struct perf_event *event,
			      struct perf_buffer *rb, unsigned int size);
	bool				skip_task_events;
	bool				skip_cpu_events;
	bool				reached_cpu_event;
	bool				written;
};

static inline struct perf_deferred_session *perf_deferred_session_of(struct unwind_tracer *tracer)
{
	return container_of(tracer, struct perf_deferred_session, tracer);
}

/* An inherited event uses the session, record format and ring buffer of its parent. */
static inline struct perf_event *perf_deferred_parent(struct perf_event *event)
{
	return event->parent ?: event;
}

struct perf_callchain_entry *perf_deferred_in_sample(struct perf_event *event, struct pt_regs *regs,
						     bool kernel, u32 max_stack);
void perf_deferred_deliver_local(void *delivery);
void perf_deferred_get_session(struct perf_deferred_session *session);
void perf_deferred_put_session(struct perf_deferred_session *session);

/**
 * perf_deferred_is_draining - tell whether a disabled event still receives stacks
 * @event: An event whose state the caller has just read as %PERF_EVENT_STATE_OFF.
 *
 * Context: Under rcu_read_lock().
 * Return: True until the call that disabled @event, or its group, has finished collecting.
 */
static inline bool perf_deferred_is_draining(struct perf_event *event)
{
#ifdef CONFIG_UNWIND_USER_REMOTE
	struct perf_event *parent;

	/* Pairs with perf_deferred_disable_begin(), which counts before the state changes. */
	smp_rmb();
	parent = perf_deferred_parent(event);
	return atomic_read(&parent->deferred_draining) ||
	       atomic_read(&READ_ONCE(parent->group_leader)->deferred_draining);
#else
	return false;
#endif
}

#endif /* _KERNEL_EVENTS_DEFERRED_SESSION_H */
