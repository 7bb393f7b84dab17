// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred user callchains: perf as a tracer of kernel/unwind.
 *
 * One event's sample requests a stack, another event receives the stack, and either
 * event can be closed in between.  So a request belongs not to an event but to a session:
 * all the events that one process has opened with the same cgroup filter.
 */
#include <linux/cgroup.h>
#include <linux/filter.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/unwind_interp.h>

#include "deferred.h"
#include "deferred_session.h"
#include "internal.h"

static DEFINE_HASHTABLE(sessions, 6);
static DEFINE_MUTEX(sessions_lock);

/* The part of a PERF_RECORD_CALLCHAIN_DEFERRED that comes before the frames */
struct record_head {
	struct perf_event_header	header;
	u64				cookie;
	u64				nr;
};

/* header.size must hold the deepest stack, the status word and all six fields of sample_id. */
static_assert(sizeof(struct record_head) + (UNWIND_MAX_DEPTH + 1 + 6) * sizeof(u64) <= U16_MAX);

#ifdef CONFIG_CGROUP_PERF
static struct cgroup *cgroup_filter(struct perf_event *event)
{
	return event->cgrp ? event->cgrp->css.cgroup : NULL;
}

static bool in_cgroup(struct task_struct *task, struct cgroup *cgroup)
{
	return cgroup_is_descendant(task_css(task, perf_event_cgrp_id)->cgroup, cgroup);
}
#else
static struct cgroup *cgroup_filter(struct perf_event *event) { return NULL; }
static bool in_cgroup(struct task_struct *task, struct cgroup *cgroup) { return false; }
#endif

static bool session_may_receive(const struct perf_deferred_session *receiver,
				const struct perf_deferred_delivery *delivery)
{
	/* The session that took the sample gets the stack even if the task has left the cgroup. */
	if (receiver == delivery->session)
		return true;
	return receiver->owner == delivery->session->owner &&
	       (!receiver->cgroup || in_cgroup(delivery->stack->task, receiver->cgroup));
}

/* As perf_output_copy(), but inline: a constant @len then takes a few instructions, not forty. */
static __always_inline void output_copy(struct perf_output_handle *handle, const void *src,
					size_t len)
{
	if (unlikely(len >= handle->size)) {
		perf_output_copy(handle, src, len);
		return;
	}
	memcpy(handle->addr, src, len);
	handle->addr += len;
	handle->size -= len;
}

/*
 * Fills in @head, the header of the interpreter's frames, for as many frames as fit in a record
 * beside @nr native ones.  Returns the size with those frames.  If not even the header fits,
 * returns 0 and marks @status as truncated.
 */
static noinline size_t fit_interp(struct unwind_interp_stack *head,
				  const struct unwind_interp_stack *interp, unsigned int depth,
				  unsigned int nr, u64 *status)
{
	size_t room = (UNWIND_MAX_DEPTH - nr) * sizeof(u64);

	if (room < sizeof(*head)) {
		*status = (*status & ~UNWIND_USER_STATUS_END) | UNWIND_USER_END_DEPTH;
		return 0;
	}
	*head = *interp;
	head->nr = min3(interp->nr, (u64)depth,
			(u64)(room - sizeof(*head)) / sizeof(*head->frames));
	if (head->nr < interp->nr)
		head->status = UNWIND_USER_END_DEPTH;
	return struct_size(head, frames, head->nr);
}

static void write_record(struct perf_event *event, struct perf_buffer *rb,
			 struct perf_deferred_delivery *delivery)
{
	const struct unwind_stack *stack = delivery->stack;
	bool with_status = READ_ONCE(perf_deferred_parent(event)->deferred_format) &
			   PERF_DEFERRED_FORMAT_STATUS;
	unsigned int depth = READ_ONCE(rb->deferred_depth) ?: UNWIND_MAX_DEPTH;
	struct record_head head = { .cookie = stack->cookie, .nr = min(depth, stack->nr) };
	u64 status = unwind_stack_status(stack, head.nr);
	struct perf_output_handle handle __uninitialized;
	struct perf_sample_data data __uninitialized;
	struct unwind_interp_stack interp_head __uninitialized;
	size_t interp_size = 0;

	if (unlikely(delivery->interp) && with_status)
		interp_size = fit_interp(&interp_head, delivery->interp, depth, head.nr, &status);
	perf_event_header__init(&head.header, &data, PERF_RECORD_CALLCHAIN_DEFERRED,
				PERF_RECORD_MISC_USER,
				sizeof(head) + (head.nr + with_status) * sizeof(u64) + interp_size,
				event);
	if (unlikely(delivery->check_room) &&
	    !delivery->check_room(delivery, event, rb, head.header.size))
		return;
	if (perf_output_begin(&handle, &data, event, head.header.size))
		return;

	/*
	 * In an IPI, current is not the stack's task.  Correct the ids only now, because
	 * perf_output_begin() overwrites them if it writes a PERF_RECORD_LOST.
	 */
	if (stack->task != current) {
		struct pid_namespace *ns = perf_deferred_parent(event)->ns;

		data.tid_entry.pid = task_tgid_nr_ns(stack->task, ns);
		data.tid_entry.tid = task_pid_nr_ns(stack->task, ns);
	}

	output_copy(&handle, &head, sizeof(head));
	if (head.nr)
		output_copy(&handle, stack->ips, head.nr * sizeof(u64));
	if (with_status)
		output_copy(&handle, &status, sizeof(status));
	if (unlikely(interp_size)) {
		output_copy(&handle, &interp_head, sizeof(interp_head));
		output_copy(&handle, delivery->interp->frames, interp_size - sizeof(interp_head));
	}
	perf_event__output_id_sample(event, &handle, &data);
	perf_output_end(&handle);
	delivery->written = true;
}

static bool is_receiving(struct perf_event *event)
{
	enum perf_event_state state = READ_ONCE(event->state);

	if (!event->attr.defer_output)
		return false;
	if (state == PERF_EVENT_STATE_OFF)
		return perf_deferred_is_draining(event);
	return state >= PERF_EVENT_STATE_INACTIVE;
}

static void deliver_to_event(struct perf_event *event, void *arg)
{
	struct perf_deferred_delivery *delivery = arg;
	struct perf_buffer *rb;

	if (!is_receiving(event) ||
	    !session_may_receive(perf_deferred_parent(event)->deferred_session, delivery))
		return;

	if (event->cpu >= 0 && delivery->skip_cpu_events)
		return;
	/* A ring buffer has no lock: only one CPU, or the CPU of one task, may write to it. */
	if (event->cpu >= 0 ? event->cpu != smp_processor_id() : delivery->skip_task_events)
		return;

	/* RCU protects the ring buffer, although the field has no __rcu annotation. */
	rb = READ_ONCE(perf_deferred_parent(event)->rb);
	if (rb) {
		write_record(event, rb, delivery);
		delivery->reached_cpu_event |= event->cpu >= 0;
	}
}

/**
 * perf_deferred_deliver_local - write a stack to the events of this CPU and of its task
 * @delivery: A &struct perf_deferred_delivery.  Its skip_task_events must be set if the
 *	stack's task can be running on another CPU.
 *
 * Context: Preemption off.  Can be the function of an IPI.
 */
void perf_deferred_deliver_local(void *delivery)
{
	const struct unwind_stack *stack = ((struct perf_deferred_delivery *)delivery)->stack;

	guard(rcu)();
	perf_iterate_sb_task(stack->task, deliver_to_event, delivery);
}

static void deliver(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
	struct perf_deferred_delivery delivery = {
		.session = perf_deferred_session_of(tracer),
		.stack = stack,
		.interp = unwind_interp_frames(stack, READ_ONCE(tracer->name_queue)),
	};

	scoped_guard(preempt) {
		perf_deferred_deliver_local(&delivery);
		if (delivery.reached_cpu_event || stack->cpu == smp_processor_id())
			return;
	}

	/* The task has moved to a CPU on which the session has no event.  Try the sample's CPU. */
	delivery.skip_task_events = true;
	smp_call_function_single(stack->cpu, perf_deferred_deliver_local, &delivery, 1);
}

/* bpf_get_stack() reads the callchain of the sample, and cannot use a cookie. */
static bool bpf_reads_stack(struct perf_event *event)
{
	struct bpf_prog *prog = READ_ONCE(event->prog);

	return prog && prog->call_get_stack;
}

/**
 * perf_deferred_callchain - make a sample's callchain, with a cookie for its user half
 * @event: An event with attr.defer_callchain that is sampling current.
 * @regs: The registers of the sample.
 * @kernel: Whether to include the kernel's frames.
 * @max_stack: The most kernel frames to include, at most perf_event_max_stack.
 *
 * Context: As for perf_callchain().
 * Return: The per-CPU entry, or NULL if the caller must walk the user stack itself.
 */
struct perf_callchain_entry *perf_deferred_callchain(struct perf_event *event,
						     struct pt_regs *regs,
						     bool kernel, u32 max_stack)
{
	struct perf_deferred_session *session = perf_deferred_parent(event)->deferred_session;
	/* PERF_CONTEXT_USER_DEFERRED, the cookie and PERF_CONTEXT_KERNEL all count as markers. */
	int contexts = 2 + (kernel && !user_mode(regs));
	struct perf_callchain_entry *entry;
	u64 cookie;

	if (contexts > sysctl_perf_event_max_contexts_per_stack || perf_guest_state() ||
	    bpf_reads_stack(event))
		return NULL;
	/* The walk cannot follow the frame pointers of AArch32, and perf's own walker can. */
	if (IS_ENABLED(CONFIG_ARM64) && READ_ONCE(session->tracer.trust_fp) &&
	    perf_reg_abi(current) == PERF_SAMPLE_REGS_ABI_32)
		return NULL;
	if (IS_ENABLED(CONFIG_UNWIND_USER_CACHE) && unwind_deferred_may_shortcut()) {
		entry = perf_deferred_in_sample(event, regs, kernel, max_stack);
		if (entry)
			return entry;
	}
	if (unwind_deferred_request(&session->tracer, &cookie))
		return NULL;
	if (!READ_ONCE(session->may_have_pending))
		WRITE_ONCE(session->may_have_pending, true);

	entry = get_perf_callchain(regs, kernel, false, max_stack, false, true);
	if (entry) {
		entry->ip[entry->nr++] = PERF_CONTEXT_USER_DEFERRED;
		entry->ip[entry->nr++] = cookie;
	}
	return entry;
}

/**
 * perf_deferred_check_attr - check the depth that an event wants for its deferred stacks
 * @attr: The attributes of any new event.  A depth of 0 is replaced by the default.
 *
 * Return: 0, or -EOVERFLOW if the depth exceeds kernel.unwind_user_max_depth.
 */
int perf_deferred_check_attr(struct perf_event_attr *attr)
{
	unsigned int cap = unwind_deferred_max_depth();

	if (!attr->defer_callchain)
		return 0;
	if (!attr->sample_max_stack)
		attr->sample_max_stack = min(cap, UNWIND_DEFAULT_DEPTH);
	return attr->sample_max_stack > cap ? -EOVERFLOW : 0;
}

/* Whether @event can sample an exiting task that has lost its mm, as CPU-wide events can */
static bool samples_exits(struct perf_event *event)
{
	return event->attr.defer_callchain && !event->hw.target &&
	       !event->attr.exclude_kernel && !event->attr.exclude_callchain_user;
}

struct exit_query {
	const struct perf_deferred_session	*session;
	bool					sampled;
};

static void note_exit_sampler(struct perf_event *event, void *data)
{
	struct exit_query *query = data;

	query->sampled |= event->deferred_session == query->session && samples_exits(event);
}

/* A walk at exit is worth its cost only if an event on this CPU can sample current. */
static bool wants_exit(struct unwind_tracer *tracer)
{
	struct exit_query query = { .session = perf_deferred_session_of(tracer) };

	guard(preempt)();
	perf_iterate_cpu(note_exit_sampler, &query);
	return query.sampled;
}

/*
 * Returns the trust_fp setting that all sessions of @owner share.  It is on until the process
 * asks for the status word.  Without the status, a tool cannot tell why a stack is short, and
 * expects the frames that perf's own walker finds.
 */
static bool owner_trusts_fp(struct pid *owner)
{
	struct perf_deferred_session *session;

	hash_for_each_possible(sessions, session, node, (unsigned long)owner) {
		if (session->owner == owner)
			return session->tracer.trust_fp;
	}
	return true;
}

static void set_owner_trusts_fp(struct pid *owner, bool trust_fp)
{
	struct perf_deferred_session *session;

	guard(mutex)(&sessions_lock);
	hash_for_each_possible(sessions, session, node, (unsigned long)owner) {
		if (session->owner == owner)
			WRITE_ONCE(session->tracer.trust_fp, trust_fp);
	}
}

static struct perf_deferred_session *find_or_create_session(struct pid *owner,
							    struct cgroup *cgroup)
{
	struct perf_deferred_session *session;
	int err;

	lockdep_assert_held(&sessions_lock);
	hash_for_each_possible(sessions, session, node, (unsigned long)owner) {
		if (session->owner == owner && session->cgroup == cgroup)
			return session;
	}

	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session)
		return ERR_PTR(-ENOMEM);
	session->tracer.deliver = deliver;
	session->tracer.wants_exit = wants_exit;
	session->tracer.trust_fp = owner_trusts_fp(owner);
	/* Some tools join a sample only to a stack that comes after it in the ring buffer. */
	session->tracer.repeat = true;
	err = unwind_deferred_register(&session->tracer);
	if (err) {
		kfree(session);
		return ERR_PTR(err);
	}

	session->owner = get_pid(owner);
	session->cgroup = cgroup;
	hash_add(sessions, &session->node, (unsigned long)owner);
	return session;
}

/* Takes another reference to @session, which the caller must be keeping alive.  May sleep. */
void perf_deferred_get_session(struct perf_deferred_session *session)
{
	guard(mutex)(&sessions_lock);
	session->users++;
}

/* Drops a reference to @session, and frees the session if that was the last.  May sleep. */
void perf_deferred_put_session(struct perf_deferred_session *session)
{
	scoped_guard(mutex, &sessions_lock) {
		if (--session->users)
			return;
		hash_del(&session->node);
	}
	unwind_deferred_unregister(&session->tracer);
	put_pid(session->owner);
	kfree(session);
}

/*
 * Whether @event targets the calling process or one of its children.  Any other task has
 * not agreed to be traced, so its walks must not wait long enough for it to notice.
 */
static bool targets_own_task(struct perf_event *event)
{
	struct task_struct *task = event->hw.target;

	guard(rcu)();
	return task && pid_alive(task) &&
	       (same_thread_group(task, current) ||
		same_thread_group(rcu_dereference(task->real_parent), current));
}

/**
 * perf_deferred_init_event - put an event in the calling process's session, if it needs one
 * @event: Any new event that is not inherited.
 *
 * Context: May sleep.
 * Return: 0, or a negative error if the session could not be created.
 */
int perf_deferred_init_event(struct perf_event *event)
{
	struct perf_deferred_session *session;

	if (!event->attr.defer_callchain && !event->attr.defer_output)
		return 0;

	guard(mutex)(&sessions_lock);
	session = find_or_create_session(task_tgid(current), cgroup_filter(event));
	if (IS_ERR(session))
		return PTR_ERR(session);

	if (event->attr.defer_callchain && event->attr.sample_max_stack > session->tracer.max_depth)
		WRITE_ONCE(session->tracer.max_depth, event->attr.sample_max_stack);
	if (event->attr.defer_callchain && !targets_own_task(event))
		WRITE_ONCE(session->tracer.brief, true);
	if (samples_exits(event) && !session->nr_exit_samplers++)
		unwind_deferred_watch_exits(&session->tracer, true);
	session->users++;
	event->deferred_session = session;
	return 0;
}

/**
 * perf_deferred_free_event - take an event out of its session, if it has one
 * @event: Any event that can no longer take samples.
 *
 * Context: May sleep.
 */
void perf_deferred_free_event(struct perf_event *event)
{
	struct perf_deferred_session *session = event->deferred_session;

	if (!session)
		return;

	scoped_guard(mutex, &sessions_lock) {
		if (samples_exits(event) && !--session->nr_exit_samplers)
			unwind_deferred_watch_exits(&session->tracer, false);
	}
	perf_deferred_put_session(session);
}

/**
 * perf_deferred_set_format - handle PERF_EVENT_IOC_DEFERRED_FORMAT
 * @event: The event of the ioctl.  Its inherited events change with it.
 * @format: PERF_DEFERRED_FORMAT_* flags.
 *
 * Return: 0, or -EINVAL if a flag is unknown or is not for this kind of event.
 */
int perf_deferred_set_format(struct perf_event *event, unsigned long format)
{
	unsigned long allowed = event->attr.defer_output ? PERF_DEFERRED_FORMAT_STATUS : 0;

	if (event->attr.defer_callchain)
		allowed |= PERF_DEFERRED_FORMAT_IN_SAMPLE;
	if (!allowed || format & ~allowed)
		return -EINVAL;
	WRITE_ONCE(event->deferred_format, format);
	if (event->attr.defer_output)
		set_owner_trusts_fp(event->deferred_session->owner,
				    !(format & PERF_DEFERRED_FORMAT_STATUS));
	return 0;
}

/**
 * perf_deferred_set_interp - handle PERF_EVENT_IOC_DEFERRED_INTERP
 * @event: Any event of the session that is to get the frames of interpreters, or no longer.
 * @on: 0 or 1.
 *
 * Context: May sleep.
 * Return: 0, -EINVAL, or -ENOENT if the calling process has no name queue.
 */
int perf_deferred_set_interp(struct perf_event *event, unsigned long on)
{
	u64 queue = on ? unwind_interp_own_queue() : 0;

	if (!event->deferred_session || on > 1)
		return -EINVAL;
	if (on && !queue)
		return -ENOENT;
	WRITE_ONCE(event->deferred_session->tracer.name_queue, queue);
	return 0;
}
