// SPDX-License-Identifier: GPL-2.0
/*
 * Cookies, and the registry of the tracers that ask for user stacks.
 *
 * A task's state is changed only by the task and by what interrupts it.  So a
 * request can land in the middle of anything here, another request included,
 * but it always finishes before the task goes on to serve or to reset.  Another
 * task that has pinned this one counts as an interrupt: see outside.c.
 */
#include <linux/bitfield.h>
#include <linux/context_tracking_state.h>
#include <linux/export.h>
#include <linux/hashtable.h>
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/sysctl.h>
#include <linux/task_work.h>
#include <linux/unwind_deferred.h>

#include "internal.h"

/* unwind_task::state, besides UNWIND_STATE_ACTIVE */
#define STATE_PENDING	BIT(1)			/* look at the slots */
#define STATE_QUEUED	BIT(2)			/* the work is on the task's list */
#define STATE_FINAL	BIT(3)			/* exiting, and the buffer has the last walk */
#define STATE_DEAD	BIT(4)			/* past the last delivery */
#define STATE_COOKIE	GENMASK(63, 5)		/* the present one, or else the last */

/* unwind_task::slots; 0 if free */
#define SLOT_PENDING	BIT(0)
#define SLOT_OWED	BIT(1)			/* not pending, yet a collector should deliver */
#define SLOT_SERVED	GENMASK(3, 2)		/* how often, for this cookie */
#define SLOT_CPU	GENMASK(19, 4)
#define SLOT_TRACER	GENMASK(63, 20)

static_assert(CONFIG_NR_CPUS <= 1 << 16);

/*
 * The return to user space can itself be traced.  Unless repeats had a limit,
 * each delivery would bring another request, and the task would never leave.
 */
#define MAX_DELIVERIES	FIELD_MAX(SLOT_SERVED)

/* What a walk may wait for.  Each includes those before it. */
enum unwind_wait {
	UNWIND_WAIT_NOTHING,
	UNWIND_WAIT_PAGES,
	UNWIND_WAIT_TABLES,
};

/* By id, and those that watch exits.  Both are read under RCU. */
static DEFINE_HASHTABLE(tracers, 8);
static HLIST_HEAD(exit_watchers);
static unsigned long last_tracer_id;
static DEFINE_SPINLOCK(tracers_lock);

static unsigned int depth_cap __read_mostly = UNWIND_MAX_DEPTH;

/**
 * unwind_deferred_max_depth - the administrator's cap on a stack's frames
 *
 * Context: Any.
 * Return: The value of kernel.unwind_user_max_depth.
 */
unsigned int unwind_deferred_max_depth(void)
{
	return READ_ONCE(depth_cap);
}
EXPORT_SYMBOL_GPL(unwind_deferred_max_depth);

/**
 * unwind_deferred_register - let a tracer ask for user stacks
 * @tracer: With its public fields set.  Must live until it is unregistered.
 *
 * Context: Task context.
 * Return: 0, or -ENOSPC if all 2^44 ids have been used.
 */
int unwind_deferred_register(struct unwind_tracer *tracer)
{
	int err = -ENOSPC;

	tracer->watches_exits = false;
	INIT_HLIST_NODE(&tracer->watcher);

	spin_lock(&tracers_lock);
	if (last_tracer_id < FIELD_MAX(SLOT_TRACER)) {
		tracer->id = ++last_tracer_id;
		hash_add_rcu(tracers, &tracer->node, tracer->id);
		err = 0;
	}
	spin_unlock(&tracers_lock);
	return err;
}
EXPORT_SYMBOL_GPL(unwind_deferred_register);

/**
 * unwind_deferred_unregister - stop the deliveries to a tracer
 * @tracer: It must make no more requests.  Those in flight are dropped.
 *
 * On return its callback is not running and will not run again.  This waits for
 * an RCU grace period, but never for a traced task.
 *
 * Context: May sleep.
 */
void unwind_deferred_unregister(struct unwind_tracer *tracer)
{
	scoped_guard(spinlock, &tracers_lock) {
		hash_del_rcu(&tracer->node);
		hlist_del_init_rcu(&tracer->watcher);
	}
	synchronize_rcu();
}
EXPORT_SYMBOL_GPL(unwind_deferred_unregister);

/**
 * unwind_deferred_watch_exits - let a tracer ask after a task has lost its memory
 * @tracer: Registered.
 * @on: Whether it wants to.
 *
 * Most of the work of an exit comes after that.  While any tracer watches, each task
 * walks its stack as it exits, in case it is asked, unless &unwind_tracer.wants_exit
 * says no.  If it is asked all the same, its stack is empty and marked as unreadable.
 *
 * Context: Task context.
 */
void unwind_deferred_watch_exits(struct unwind_tracer *tracer, bool on)
{
	spin_lock(&tracers_lock);
	WRITE_ONCE(tracer->watches_exits, on);
	/* It stays listed, since a reader may be standing on it. */
	if (on && hlist_unhashed(&tracer->watcher))
		hlist_add_head_rcu(&tracer->watcher, &exit_watchers);
	spin_unlock(&tracers_lock);
}
EXPORT_SYMBOL_GPL(unwind_deferred_watch_exits);

/* Returns the cookie, starting one if need be, or 0 if the task is past that. */
static u64 activate(struct unwind_task *info)
{
	long new, old = atomic_long_read(&info->state);
	unsigned long cookie;

	do {
		if (old & STATE_DEAD)
			return 0;
		cookie = FIELD_GET(STATE_COOKIE, old);
		if (old & UNWIND_STATE_ACTIVE)
			return cookie;

		if (cookie % UNWIND_COOKIE_BATCH == 0)
			cookie = unwind_take_cookies();
		new = (old & ~STATE_COOKIE) | FIELD_PREP(STATE_COOKIE, ++cookie) |
		      UNWIND_STATE_ACTIVE;
	} while (!atomic_long_try_cmpxchg(&info->state, &old, new));

	return cookie;
}

#define for_each_slot(slot, info) \
	for (slot = (info)->slots; slot < (info)->slots + atomic_read(&(info)->nr_slots); slot++)

/* The slot of @tracer, else the first free one of those in use, else NULL. */
static atomic_long_t *find_slot(struct unwind_task *info, const struct unwind_tracer *tracer,
				long *value)
{
	atomic_long_t *slot, *free = NULL;

	for_each_slot(slot, info) {
		*value = atomic_long_read(slot);
		if (FIELD_GET(SLOT_TRACER, *value) == tracer->id)
			return slot;
		if (!*value && !free)
			free = slot;
	}
	*value = 0;
	return free;
}

/* Returns 1 if this adds a delivery, 0 if it needs none, or -EBUSY. */
static int claim_slot(struct unwind_task *info, struct unwind_tracer *tracer, unsigned int limit)
{
	atomic_long_t *slot;
	long old, new;

	do {
		while (!(slot = find_slot(info, tracer, &old))) {
			if (!atomic_add_unless(&info->nr_slots, 1, UNWIND_DEFERRED_SLOTS))
				return -EBUSY;
		}
		if (old & SLOT_PENDING)
			return 0;

		if (FIELD_GET(SLOT_SERVED, old) >= limit)
			new = old | SLOT_OWED;
		else
			new = FIELD_PREP(SLOT_TRACER, tracer->id) | (old & SLOT_SERVED) |
			      FIELD_PREP(SLOT_CPU, raw_smp_processor_id()) | SLOT_PENDING;
	} while (!atomic_long_try_cmpxchg(slot, &old, new));

	if (!old && tracer->begin)
		tracer->begin(tracer);
	return !!(new & SLOT_PENDING);
}

static struct unwind_tracer *slot_tracer(long slot)
{
	unsigned long id = FIELD_GET(SLOT_TRACER, slot);
	struct unwind_tracer *tracer;

	hash_for_each_possible_rcu(tracers, tracer, node, id) {
		if (tracer->id == id)
			break;
	}
	return tracer;
}

unsigned int unwind_tracer_depth(const struct unwind_tracer *tracer)
{
	return min(READ_ONCE(tracer->max_depth), unwind_deferred_max_depth());
}

/*
 * The most frames that a waiting tracer wants.  Clears *@brief if one of them would have
 * the walk wait for long.  Frees departed tracers' slots.
 */
static unsigned int wanted_depth(struct unwind_task *info, bool *brief)
{
	struct unwind_tracer *tracer;
	unsigned int depth = 0;
	atomic_long_t *slot;
	long value;

	guard(rcu)();
	for_each_slot(slot, info) {
		value = atomic_long_read(slot);
		if (!value)
			continue;

		tracer = slot_tracer(value);
		if (!tracer) {
			atomic_long_set(slot, 0);
		} else if (value & SLOT_PENDING) {
			depth = max3(depth, unwind_tracer_depth(tracer), 1U);
			*brief &= READ_ONCE(tracer->brief);
		}
	}
	return depth;
}

static void deliver(struct unwind_task *info, atomic_long_t *slot, u64 cookie)
{
	struct unwind_stack stack = { .task = current, .mm = current->mm, .cookie = cookie };
	long value = atomic_long_read(slot);
	struct unwind_tracer *tracer;

	if (!(value & SLOT_PENDING))
		return;
	if (FIELD_GET(SLOT_SERVED, value) < MAX_DELIVERIES)
		value += FIELD_PREP(SLOT_SERVED, 1);
	/* Requests leave a pending slot alone.  From here on they are late. */
	atomic_long_set(slot, (value - SLOT_PENDING) | SLOT_OWED);

	guard(rcu)();
	tracer = slot_tracer(value);
	if (!tracer)
		return;
	stack.regs = stack.mm ? current_pt_regs() : NULL;
	stack.cpu = FIELD_GET(SLOT_CPU, value);
	unwind_buffer_view(info->buffer, unwind_tracer_depth(tracer), &stack);
	tracer->deliver(tracer, &stack);

	/* Not before: a tracer that is about to stop could miss the stack both ways. */
	smp_mb__before_atomic();
	atomic_long_andnot(SLOT_OWED, slot);
}

static void walk(u64 cookie, unsigned int depth, const struct pt_regs *regs, enum unwind_wait wait,
		 bool brief)
{
	struct unwind_task *info = &current->unwind;
	struct unwind_reader reader __uninitialized;

	unwind_reader_init_current(&reader, wait >= UNWIND_WAIT_PAGES && unwind_may_await_pages());
	reader.yields = true;
	if (reader.may_sleep) {
		reader.may_await_tables = wait >= UNWIND_WAIT_TABLES && unwind_may_await_tables();
		reader.brief = unwind_side_is_brief(reader.mm, brief);
	} else {
		reader.prefetches = wait >= UNWIND_WAIT_TABLES && unwind_is_time_critical();
	}
	unwind_buffer_fill(&info->buffer, cookie, depth, &reader, IS_ERR(info->regs) ? NULL : regs);
}

static void serve(const struct pt_regs *regs, enum unwind_wait wait)
{
	struct unwind_task *info = &current->unwind;
	struct unwind_timer timer __uninitialized;
	bool brief, timed = READ_ONCE(info->timed);
	atomic_long_t *slot;
	unsigned int depth;
	long state;
	u64 cookie;

	if (timed)
		unwind_timer_start(&timer);

	while ((state = atomic_long_fetch_andnot(STATE_PENDING, &info->state)) & STATE_PENDING) {
		cookie = FIELD_GET(STATE_COOKIE, state);

		for_each_slot(slot, info) {
			if (!(atomic_long_read(slot) & SLOT_PENDING))
				continue;
			/* This walks again only if a latecomer wants more frames. */
			brief = true;
			depth = wanted_depth(info, &brief);
			if (!depth)
				break;
			if (!(state & STATE_FINAL))
				walk(cookie, depth, regs, wait, brief);
			deliver(info, slot, cookie);
		}
	}

	if (timed) {
		WRITE_ONCE(info->timed, false);
		unwind_timer_stop(&timer);
	}
}

void __unwind_deferred_serve(void)
{
	serve(current_pt_regs(), UNWIND_WAIT_PAGES);
}

static void unwind_work(struct callback_head *work)
{
	atomic_long_andnot(STATE_QUEUED, &current->unwind.state);
	serve(current_pt_regs(), UNWIND_WAIT_TABLES);
}

static void queue_unwind_work(struct task_struct *task)
{
	struct unwind_task *info = &task->unwind;
	long state = atomic_long_fetch_or(STATE_PENDING | STATE_QUEUED, &info->state);

	if (state & (STATE_QUEUED | STATE_FINAL))
		return;

	/* This cannot fail: STATE_FINAL or STATE_DEAD is set before the list is closed. */
	init_task_work(&info->work, unwind_work);
	task_work_add(task, &info->work, in_nmi() ? TWA_NMI_CURRENT : TWA_RESUME | TWAF_NO_ALLOC);
}

/* Might user code run before the work does, with no way for us to stop it? */
static bool is_too_late(void)
{
	if (!irqs_disabled())
		return false;
#ifdef CONFIG_CONTEXT_TRACKING_USER
	/* user_enter() can be traced, and comes after our last look. */
	if (!in_nmi() && __this_cpu_read(context_tracking.recursion))
		return true;
#endif
	return !arch_irq_work_has_interrupt();
}

static int request(struct task_struct *task, struct unwind_tracer *tracer, unsigned int limit,
		   u64 *cookie)
{
	struct unwind_task *info = &task->unwind;
	int ret;

	if (atomic_long_read(&info->state) & STATE_FINAL && !READ_ONCE(tracer->watches_exits))
		return -ESRCH;
	*cookie = activate(info);
	if (!*cookie)
		return -ESRCH;

	ret = claim_slot(info, tracer, limit);
	if (ret > 0)
		queue_unwind_work(task);
	return min(ret, 0);
}

static bool has_user_stack(struct task_struct *task)
{
	return is_user_task(task) ||
	       (atomic_long_read(&task->unwind.state) & (STATE_FINAL | STATE_DEAD)) == STATE_FINAL;
}

/**
 * unwind_deferred_request - ask for the user stack of current
 * @tracer: Registered.
 * @cookie: Set on success to the name of the present user register state.
 *
 * Before those registers change, @tracer gets a stack with this cookie, even if
 * it has to be an empty one.  All requests up to then share that delivery.  For
 * later ones see &unwind_tracer.repeat; but one from an NMI that lands as the
 * cookie ends may bring a second copy to any tracer.
 *
 * Context: Any in which RCU is watching, NMIs and scheduler locks included.
 * Allocates nothing and wakes nobody.
 * Return: 0, or else the caller must do without:
 * * -EINVAL - current is a kernel thread or worker, and has no user stack.
 * * -ESRCH  - it is in the last stage of exit; see unwind_deferred_watch_exits().
 * * -EBUSY  - %UNWIND_DEFERRED_SLOTS other tracers have asked for this cookie.
 * * -EAGAIN - it might get to user space before the walk.
 */
int unwind_deferred_request(struct unwind_tracer *tracer, u64 *cookie)
{
	int err;

	if (!has_user_stack(current)) {
		/* A task that has lost its memory had a stack, which the tracer now misses. */
		if (current->flags & PF_EXITING &&
		    !(current->flags & (PF_KTHREAD | PF_USER_WORKER)))
			unwind_count(UNWIND_STAT_REFUSALS);
		return -EINVAL;
	}

	err = is_too_late() ? -EAGAIN :
	      request(current, tracer, tracer->repeat ? MAX_DELIVERIES : 1, cookie);
	unwind_count(err ? UNWIND_STAT_REFUSALS : UNWIND_STAT_REQUESTS);
	return err;
}
EXPORT_SYMBOL_GPL(unwind_deferred_request);

/**
 * unwind_deferred_redeliver - have the stack of current delivered once more
 * @tracer: Its unwind_deferred_request() has just succeeded.
 *
 * For a tracer with several consumers, one of which asks late.  The stack is not
 * walked again.  Unlike &unwind_tracer.repeat this has no limit, so the caller
 * must have one, or else the task may never return to user space.
 *
 * Context: That of the request.
 */
void unwind_deferred_redeliver(struct unwind_tracer *tracer)
{
	if (claim_slot(&current->unwind, tracer, UINT_MAX) > 0)
		queue_unwind_work(current);
}
EXPORT_SYMBOL_GPL(unwind_deferred_redeliver);

/**
 * unwind_deferred_pending - whether a task still owes a tracer its stack
 * @tracer: Registered.
 * @task: Any task.  Unless it is current, the answer may be stale at once.
 *
 * Context: Any.
 * Return: The cookie for which @tracer is waiting, or 0.
 */
u64 unwind_deferred_pending(struct unwind_tracer *tracer, struct task_struct *task)
{
	long slot, state = atomic_long_read_acquire(&task->unwind.state);

	if (!(state & UNWIND_STATE_ACTIVE))
		return 0;
	find_slot(&task->unwind, tracer, &slot);
	return slot & SLOT_PENDING ? FIELD_GET(STATE_COOKIE, state) : 0;
}
EXPORT_SYMBOL_GPL(unwind_deferred_pending);

/* As unwind_deferred_request(), for a task that is pinned.  Always brings a delivery. */
int unwind_request_pinned(struct unwind_tracer *tracer, struct task_struct *task, u64 *cookie)
{
	return has_user_stack(task) ? request(task, tracer, UINT_MAX, cookie) : -EINVAL;
}

/* What @task owes @tracer.  Unless it is pinned, only the result means anything. */
bool unwind_get_debt(struct unwind_tracer *tracer, struct task_struct *task,
		     struct unwind_debt *debt)
{
	long slot, state = atomic_long_read_acquire(&task->unwind.state);

	if (!(state & UNWIND_STATE_ACTIVE))
		return false;
	find_slot(&task->unwind, tracer, &slot);
	debt->cookie = FIELD_GET(STATE_COOKIE, state);
	debt->cpu = FIELD_GET(SLOT_CPU, slot);
	debt->final = state & STATE_FINAL;
	return slot & (SLOT_PENDING | SLOT_OWED);
}

/* Drops the request that @tracer has made of @task, which is pinned. */
void unwind_cancel_debt(struct unwind_tracer *tracer, struct task_struct *task)
{
	long value;
	atomic_long_t *slot = find_slot(&task->unwind, tracer, &value);

	if (value)
		atomic_long_andnot(SLOT_PENDING | SLOT_OWED, slot);
}

/*
 * Ends the cookie, unless a request is pending.  An NMI before the final cmpxchg
 * makes that fail, and keeps the cookie; one after it starts the next.
 */
static bool try_reset(struct unwind_task *info)
{
	long value, state = atomic_long_read(&info->state);
	atomic_long_t *slot;

	if (state & STATE_PENDING)
		return false;

	for_each_slot(slot, info) {
		value = atomic_long_read(slot);
		if (value && (value & SLOT_PENDING || !atomic_long_try_cmpxchg(slot, &value, 0)))
			return false;
	}
	return atomic_long_try_cmpxchg(&info->state, &state, state & ~UNWIND_STATE_ACTIVE);
}

NOKPROBE_SYMBOL(try_reset);

void __unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep)
{
	do {
		serve(regs, may_sleep ? UNWIND_WAIT_TABLES : UNWIND_WAIT_NOTHING);
	} while (!try_reset(&current->unwind));
}

void __unwind_deferred_flush_if_changed(const struct pt_regs *old)
{
	if (memcmp(old, current_pt_regs(), sizeof(*old)))
		__unwind_deferred_flush(old, true);
}

/* The interrupt is all that is wanted. */
static void reenter(struct irq_work *work)
{
}

static DEFINE_PER_CPU(struct irq_work, reenter_work) = IRQ_WORK_INIT_HARD(reenter);

void __unwind_deferred_exit_to_user(void)
{
	/*
	 * A request came after the last look at the work flags.  Come straight
	 * back for it, with the same registers and so with the same cookie.
	 */
	if (!try_reset(&current->unwind))
		irq_work_queue(this_cpu_ptr(&reenter_work));
}

NOKPROBE_SYMBOL(__unwind_deferred_exit_to_user);

/**
 * unwind_deferred_fork - clear the requests that a new task has copied from its parent
 * @child: Not yet running.  There is nothing to undo if the fork fails.
 *
 * Context: Any.
 */
void unwind_deferred_fork(struct task_struct *child)
{
	child->unwind = (struct unwind_task) {
		.start_pc = child->unwind.start_pc,
		.start_sp = child->unwind.start_sp,
	};
}

/* Returns whether any tracer watches exits.  Raises *@depth to what they want of current. */
static bool is_exit_watched(unsigned int *depth)
{
	struct unwind_tracer *tracer;
	bool watched = false;

	guard(rcu)();
	hlist_for_each_entry_rcu(tracer, &exit_watchers, watcher) {
		if (!READ_ONCE(tracer->watches_exits))
			continue;
		watched = true;
		if (!tracer->wants_exit || tracer->wants_exit(tracer))
			*depth = max(*depth, unwind_tracer_depth(tracer));
	}
	return watched;
}

/**
 * unwind_deferred_exit - make current's last walk
 *
 * Context: do_exit(), before the mm and the perf events go.
 */
void unwind_deferred_exit(void)
{
	struct unwind_task *info = &current->unwind;
	unsigned int depth = 0;
	bool brief = true;

	if (!is_user_task(current) || !is_exit_watched(&depth)) {
		unwind_deferred_exit_done();
		return;
	}

	depth = max(depth, wanted_depth(info, &brief));
	if (depth)
		walk(activate(info), depth, current_pt_regs(), UNWIND_WAIT_NOTHING, brief);
	else
		unwind_buffer_give_up(&info->buffer);
	atomic_long_fetch_or(STATE_FINAL, &info->state);
	serve(NULL, UNWIND_WAIT_NOTHING);
}

/**
 * unwind_deferred_exit_done - serve current's last requests, and refuse any more
 *
 * Context: do_exit(), while the task has its pid.
 */
void unwind_deferred_exit_done(void)
{
	struct unwind_task *info = &current->unwind;

	if (atomic_long_fetch_or(STATE_DEAD, &info->state) & STATE_PENDING)
		serve(current_pt_regs(), UNWIND_WAIT_NOTHING);
	/* From here on no collector looks at the buffer. */
	atomic_long_fetch_andnot(UNWIND_STATE_ACTIVE, &info->state);
	unwind_buffer_free(info->buffer);
	info->buffer = NULL;
}

static unsigned int depth_cap_max = UNWIND_MAX_DEPTH;

static struct ctl_table unwind_sysctls[] = {
	{
		.procname	= "unwind_user_max_depth",
		.data		= &depth_cap,
		.maxlen		= sizeof(depth_cap),
		.mode		= 0644,
		.proc_handler	= proc_douintvec_minmax,
		.extra1		= SYSCTL_ONE,
		.extra2		= &depth_cap_max,
	},
};

static int __init unwind_deferred_init(void)
{
	register_sysctl_init("kernel", unwind_sysctls);
	return 0;
}
subsys_initcall(unwind_deferred_init);
