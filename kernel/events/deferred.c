// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred user callchains: perf as a client of kernel/unwind.
 *
 * One event's sample asks for a stack, another event receives it, and either
 * can be closed in between.  So a request names no event, only a session: all
 * the events that one process has opened, with the same cgroup filter.
 */
#include <linux/cgroup.h>
#include <linux/circ_buf.h>
#include <linux/filter.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/unwind_deferred.h>

#include "deferred.h"
#include "internal.h"

/**
 * struct perf_deferred_session - the deferring events of one process
 * @tracer: Its depth is the greatest that the events have asked for.  It is brief
 *	once an event has watched a task that the process did not start.
 * @node: In @sessions.
 * @owner: A reference to the process's id, so that no other can match.
 * @cgroup: The events' filter, or NULL.  They hold the references.
 * @users: Its events but the inherited ones, which keep their parents alive, and a prctl()
 *	that is collecting.
 * @nr_cpu_wide: The events that go on sampling a task while it exits.
 * @asked: A sample has asked since all tasks were last looked at.  Needs no lock.
 *
 * Changed under @sessions_lock.  Lives until its last user has gone.
 */
struct perf_deferred_session {
	struct unwind_tracer	tracer;
	struct hlist_node	node;
	struct pid		*owner;
	struct cgroup		*cgroup;
	unsigned long		users;
	unsigned long		nr_cpu_wide;
	int			asked;
};

static DEFINE_HASHTABLE(sessions, 6);
static DEFINE_MUTEX(sessions_lock);

struct record {
	struct perf_event_header	header;
	u64				cookie;
	u64				nr;
};

/* The status word, and a sample_id with all six of its fields. */
static_assert(sizeof(struct record) + (UNWIND_MAX_DEPTH + 1 + 6) * sizeof(u64) <= U16_MAX);

/**
 * struct delivery - one stack on its way to the events
 * @session: Has asked for it.
 * @stack: The stack.
 * @to_cpu_events: Write to those of this CPU.
 * @to_task_events: Write to those that follow the task, which is current or pinned.
 * @can_wait: Rather than lose a record, set @no_room.
 * @no_room: A ring buffer was too full.
 * @written: Some ring buffer has taken the record.
 * @received_per_cpu: It was offered to an event that is bound to a CPU.
 */
struct delivery {
	struct perf_deferred_session	*session;
	const struct unwind_stack	*stack;
	bool				to_cpu_events;
	bool				to_task_events;
	bool				can_wait;
	bool				no_room;
	bool				written;
	bool				received_per_cpu;
};

static struct perf_event *original(struct perf_event *event)
{
	return event->parent ?: event;
}

static struct cgroup *cgroup_filter(struct perf_event *event)
{
#ifdef CONFIG_CGROUP_PERF
	if (event->cgrp)
		return event->cgrp->css.cgroup;
#endif
	return NULL;
}

static bool in_cgroup(struct task_struct *task, struct cgroup *cgroup)
{
#ifdef CONFIG_CGROUP_PERF
	return cgroup_is_descendant(task_css(task, perf_event_cgrp_id)->cgroup, cgroup);
#else
	return false;
#endif
}

static bool may_receive(const struct perf_deferred_session *receiver,
			const struct delivery *delivery)
{
	/* If its own filter let the sample through, the task may since have moved. */
	if (receiver == delivery->session)
		return true;
	return receiver->owner == delivery->session->owner &&
	       (!receiver->cgroup || in_cgroup(delivery->stack->task, receiver->cgroup));
}

/* Leaves a quarter to the samples.  What an empty buffer cannot take is lost anyway. */
static bool has_room(struct perf_event *event, struct perf_buffer *rb, unsigned int size)
{
	unsigned long head = local_read(&rb->head), tail = READ_ONCE(rb->user_page->data_tail);
	unsigned long total = perf_data_size(rb);

	if (rb->overwrite || !total || head == tail)
		return true;
	if (is_write_backward(event))
		swap(head, tail);
	return CIRC_SPACE(head, tail, total) >= size + total / 4;
}

/* For a fixed size, a few moves in place of forty instructions. */
static __always_inline void put(struct perf_output_handle *handle, const void *src, size_t len)
{
	if (unlikely(len >= handle->size)) {
		perf_output_copy(handle, src, len);
		return;
	}
	memcpy(handle->addr, src, len);
	handle->addr += len;
	handle->size -= len;
}

static void write_record(struct perf_event *event, struct perf_buffer *rb,
			 struct delivery *delivery)
{
	const struct unwind_stack *stack = delivery->stack;
	bool with_status = READ_ONCE(original(event)->deferred_format) &
			   PERF_DEFERRED_FORMAT_STATUS;
	unsigned int depth = READ_ONCE(rb->deferred_depth) ?: UNWIND_MAX_DEPTH;
	struct record record = { .cookie = stack->cookie, .nr = min(depth, stack->nr) };
	u64 status = unwind_stack_status(stack, record.nr);
	struct pid_namespace *ns = original(event)->ns;
	struct perf_output_handle handle;
	struct perf_sample_data data __uninitialized;

	perf_event_header__init(&record.header, &data, PERF_RECORD_CALLCHAIN_DEFERRED,
				PERF_RECORD_MISC_USER,
				sizeof(record) + (record.nr + with_status) * sizeof(u64), event);
	if (delivery->can_wait && !has_room(event, rb, record.header.size)) {
		delivery->no_room = true;
		return;
	}
	if (perf_output_begin(&handle, &data, event, record.header.size))
		return;

	/* Set these last: a record of lost events, just written, uses data too. */
	if (stack->task != current) {
		data.tid_entry.pid = task_tgid_nr_ns(stack->task, ns);
		data.tid_entry.tid = task_pid_nr_ns(stack->task, ns);
	}

	put(&handle, &record, sizeof(record));
	if (record.nr)
		put(&handle, stack->ips, record.nr * sizeof(u64));
	if (with_status)
		put(&handle, &status, sizeof(status));
	perf_event__output_id_sample(event, &handle, &data);
	perf_output_end(&handle);
	delivery->written = true;
}

static bool is_receiving(struct perf_event *event)
{
	enum perf_event_state state = READ_ONCE(event->state);

	if (!event->attr.defer_output)
		return false;
	if (state != PERF_EVENT_STATE_OFF)
		return state >= PERF_EVENT_STATE_INACTIVE;
	/* The count goes up before the state goes off. */
	smp_rmb();
	return atomic_read(&original(event)->deferred_draining) ||
	       atomic_read(&READ_ONCE(original(event)->group_leader)->deferred_draining);
}

static void offer(struct perf_event *event, void *arg)
{
	struct delivery *delivery = arg;
	struct perf_buffer *rb;

	if (!is_receiving(event) || !may_receive(original(event)->deferred_session, delivery))
		return;

	/* A ring buffer takes writes from one CPU, or from one task. */
	if (event->cpu >= 0 ? !delivery->to_cpu_events || event->cpu != smp_processor_id() :
			      !delivery->to_task_events)
		return;

	/* Under RCU, though the field is not marked so. */
	rb = READ_ONCE(original(event)->rb);
	if (rb) {
		write_record(event, rb, delivery);
		delivery->received_per_cpu |= event->cpu >= 0;
	}
}

static void deliver_on_this_cpu(void *arg)
{
	struct delivery *delivery = arg;

	guard(rcu)();
	perf_iterate_sb_task(delivery->stack->task, offer, delivery);
}

static void deliver(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
	struct delivery delivery = {
		.session = container_of(tracer, struct perf_deferred_session, tracer),
		.stack = stack,
		.to_cpu_events = true,
		.to_task_events = true,
	};

	scoped_guard(preempt) {
		deliver_on_this_cpu(&delivery);
		if (delivery.received_per_cpu || stack->cpu == smp_processor_id())
			return;
	}

	/* The task may have moved to a CPU that the session does not watch. */
	delivery.to_task_events = false;
	smp_call_function_single(stack->cpu, deliver_on_this_cpu, &delivery, 1);
}

static void deliver_pinned(struct task_struct *task, void *delivery)
{
	deliver_on_this_cpu(delivery);
}

struct session_collector {
	struct unwind_collector	collector;
	bool			can_wait;	/* for room in a ring buffer */
};

static int deliver_collected(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	struct delivery delivery = {
		.session = container_of(collector->tracer, struct perf_deferred_session, tracer),
		.stack = stack,
		.to_cpu_events = true,
		.can_wait = container_of(collector, struct session_collector, collector)->can_wait,
	};

	/* Next to the sample, so that a flight recorder keeps the stack for as long. */
	smp_call_function_single(stack->cpu, deliver_on_this_cpu, &delivery, 1);
	if (!delivery.received_per_cpu) {
		guard(preempt)();
		deliver_on_this_cpu(&delivery);
	}

	if (READ_ONCE(stack->task->perf_event_ctxp)) {
		delivery.to_cpu_events = false;
		delivery.to_task_events = true;
		unwind_call_pinned(stack->task, deliver_pinned, &delivery);
	}

	if (delivery.no_room)
		return -ENOBUFS;
	return delivery.written ? 0 : -ENOENT;
}

static int collect(struct perf_deferred_session *session, struct task_struct *task,
		   struct session_collector *how)
{
	int err;

	how->collector.tracer = &session->tracer;
	how->collector.deliver = deliver_collected;

	/* Fully ordered: a request that finds the flag set is seen by the search. */
	if (!task)
		xchg(&session->asked, false);
	err = unwind_deferred_collect(&how->collector, task);
	if (err)
		WRITE_ONCE(session->asked, true);
	return err;
}

/* PERF_EVENT_IOC_DEFERRED_FLUSH */
int perf_deferred_flush(struct perf_event *event, unsigned long flags)
{
	struct session_collector how = { .collector.nowait = flags, .can_wait = true };

	if (!event->deferred_session || flags & ~PERF_DEFERRED_FLUSH_NOWAIT)
		return -EINVAL;
	return collect(event->deferred_session, NULL, &how);
}

/* Before PERF_EVENT_IOC_DISABLE: until that returns, the event and its group go on receiving. */
void perf_deferred_disable_begin(struct perf_event *event)
{
	if (event->deferred_session)
		atomic_fetch_inc(&event->deferred_draining);
}

/* An inherited event can trade places with its parent, and outlive it. */
static bool follows_one_task(struct perf_event *event)
{
	guard(rcu)();
	/* A child that comes or goes now has no sample from before the event was disabled. */
	return event->hw.target && data_race(list_empty(&event->child_list)) &&
	       READ_ONCE(READ_ONCE(event->ctx)->task) == event->hw.target;
}

/* After it, and with no lock held.  This is the last chance, so what has no room is lost. */
void perf_deferred_disable_end(struct perf_event *event)
{
	struct perf_deferred_session *session = event->deferred_session;
	struct session_collector how = {};

	if (!session)
		return;

	/* A tool can have an event for each of many threads, and disables them all. */
	if (follows_one_task(event))
		collect(session, event->hw.target, &how);
	else if (READ_ONCE(session->asked))
		collect(session, NULL, &how);
	atomic_dec(&event->deferred_draining);
}

/* As perf_deferred_disable_begin(), for each event in prctl(PR_TASK_PERF_EVENTS_DISABLE). */
void perf_deferred_task_disable_begin(struct perf_event *event)
{
	lockdep_assert_held(&current->perf_event_mutex);
	perf_deferred_disable_begin(event);
	event->deferred_prctl = event->deferred_session;
}

static void put_session(struct perf_deferred_session *session)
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

/* The session of the first event that the prctl() is draining, with a reference, or NULL. */
static struct perf_deferred_session *get_draining_session(void)
{
	struct perf_event *event;

	guard(mutex)(&current->perf_event_mutex);
	list_for_each_entry(event, &current->perf_event_list, owner_entry) {
		if (event->deferred_prctl) {
			guard(mutex)(&sessions_lock);
			event->deferred_session->users++;
			return event->deferred_session;
		}
	}
	return NULL;
}

/* After that prctl() has disabled them all, and with no lock held. */
void perf_deferred_task_disable_end(void)
{
	struct perf_deferred_session *session;
	struct perf_event *event;

	while ((session = get_draining_session())) {
		struct session_collector how = {};

		if (READ_ONCE(session->asked))
			collect(session, NULL, &how);

		mutex_lock(&current->perf_event_mutex);
		list_for_each_entry(event, &current->perf_event_list, owner_entry) {
			if (event->deferred_prctl && event->deferred_session == session) {
				event->deferred_prctl = false;
				atomic_dec(&event->deferred_draining);
			}
		}
		mutex_unlock(&current->perf_event_mutex);
		put_session(session);
	}
}

/* Such a program reads the sample's own chain, and wants frames. */
static bool bpf_reads_stack(struct perf_event *event)
{
	struct bpf_prog *prog = READ_ONCE(event->prog);

	return prog && prog->call_get_stack;
}

/**
 * perf_deferred_callchain - a sample's callchain, with a cookie for its user half
 * @event: Has attr.defer_callchain, and is sampling current.
 * @regs: Of the sample.
 * @kernel: Whether to include the kernel's frames.
 * @max_stack: The most of those, within perf_event_max_stack.
 *
 * Context: As for perf_callchain().
 * Return: The per-CPU entry, or NULL if the caller must walk the user stack now.
 */
struct perf_callchain_entry *perf_deferred_callchain(struct perf_event *event,
						     struct pt_regs *regs,
						     bool kernel, u32 max_stack)
{
	struct perf_deferred_session *session = original(event)->deferred_session;
	/* The marker and the cookie use the entry's room for contexts. */
	int contexts = 2 + (kernel && !user_mode(regs));
	struct perf_callchain_entry *entry;
	u64 cookie;

	if (contexts > sysctl_perf_event_max_contexts_per_stack || perf_guest_state() ||
	    bpf_reads_stack(event))
		return NULL;
	if (unwind_deferred_request(&session->tracer, &cookie))
		return NULL;
	if (!READ_ONCE(session->asked))
		WRITE_ONCE(session->asked, true);

	entry = get_perf_callchain(regs, kernel, false, max_stack, false, true);
	if (entry) {
		entry->ip[entry->nr++] = PERF_CONTEXT_USER_DEFERRED;
		entry->ip[entry->nr++] = cookie;
	}
	return entry;
}

/* Checks the depth of a deferring event, or sets it if it is 0. */
int perf_deferred_check_attr(struct perf_event_attr *attr)
{
	unsigned int cap = unwind_deferred_max_depth();

	if (!attr->defer_callchain)
		return 0;
	if (!attr->sample_max_stack)
		attr->sample_max_stack = min(cap, UNWIND_DEFAULT_DEPTH);
	return attr->sample_max_stack > cap ? -EOVERFLOW : 0;
}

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

/* Only if an event is enabled here, and its cgroup filter lets current through. */
static bool wants_exit(struct unwind_tracer *tracer)
{
	struct exit_query query = { container_of(tracer, struct perf_deferred_session, tracer) };

	guard(preempt)();
	perf_iterate_cpu(note_exit_sampler, &query);
	return query.sampled;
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
	/* Some readers join a sample only to a record that comes after it. */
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

/* Whether @event watches only current's process, or a child of that, and their descendants. */
static bool watches_own_tasks(struct perf_event *event)
{
	struct task_struct *task = event->hw.target;

	guard(rcu)();
	return task && pid_alive(task) &&
	       (same_thread_group(task, current) ||
		same_thread_group(rcu_dereference(task->real_parent), current));
}

/* Puts a new event, not an inherited one, in the session of current.  May sleep. */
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
	if (event->attr.defer_callchain && !watches_own_tasks(event))
		WRITE_ONCE(session->tracer.brief, true);
	if (samples_exits(event) && !session->nr_cpu_wide++)
		unwind_deferred_watch_exits(&session->tracer, true);
	session->users++;
	event->deferred_session = session;
	return 0;
}

/* For any event that can no longer take samples.  May sleep. */
void perf_deferred_free_event(struct perf_event *event)
{
	struct perf_deferred_session *session = event->deferred_session;

	if (!session)
		return;

	scoped_guard(mutex, &sessions_lock) {
		if (samples_exits(event) && !--session->nr_cpu_wide)
			unwind_deferred_watch_exits(&session->tracer, false);
	}
	put_session(session);
}

/* PERF_EVENT_IOC_DEFERRED_FORMAT */
int perf_deferred_set_format(struct perf_event *event, unsigned long format)
{
	if (!event->attr.defer_output || format & ~PERF_DEFERRED_FORMAT_STATUS)
		return -EINVAL;
	WRITE_ONCE(event->deferred_format, format);
	return 0;
}
