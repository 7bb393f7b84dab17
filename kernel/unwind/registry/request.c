// SPDX-License-Identifier: GPL-2.0
/* Requests for user stacks.  They take no lock, and can be made in any context. */
#include <linux/context_tracking_state.h>
#include <linux/export.h>
#include <linux/irq_work.h>
#include <linux/task_work.h>

#include "../stats.h"
#include "cookie.h"
#include "pending.h"
#include "registry.h"

/* Returns the task's cookie, starting one if need be.  Returns 0 if the task is dead. */
u64 unwind_get_cookie(struct unwind_task *info)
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

/* Returns the slot of @tracer, or else a free one, or NULL.  Sets *@value to its value. */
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

/*
 * Makes the slot of @tracer pending, unless the tracer has had @limit deliveries for this
 * cookie.  Returns 1 if that adds a delivery, 0 if not, or -EBUSY if all slots are taken.
 */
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
			new = old | SLOT_COLLECT;
		else
			new = FIELD_PREP(SLOT_TRACER, tracer->id) | (old & SLOT_SERVED) |
			      FIELD_PREP(SLOT_CPU, raw_smp_processor_id()) | SLOT_PENDING;
	} while (!atomic_long_try_cmpxchg(slot, &old, new));

	if (!old && tracer->begin)
		tracer->begin(tracer);
	return !!(new & SLOT_PENDING);
}

static void queue_unwind_work(struct task_struct *task)
{
	struct unwind_task *info = &task->unwind;
	long state = atomic_long_fetch_or(STATE_PENDING | STATE_QUEUED, &info->state);

	if (state & (STATE_QUEUED | STATE_FINAL))
		return;

	/* This cannot fail: exit sets STATE_FINAL or STATE_DEAD before it closes the list. */
	init_task_work(&info->work, unwind_task_work);
	task_work_add(task, &info->work, in_nmi() ? TWA_NMI_CURRENT : TWA_RESUME);
}

/*
 * Returns whether current might reach user space before a new request is answered.  With
 * interrupts off, the exit path may already have made its last check for pending work.  Then only
 * the interrupt that __unwind_deferred_exit_to_user() raises can get the walk done in time.
 */
static bool is_too_late(void)
{
	if (!irqs_disabled())
		return false;
#ifdef CONFIG_CONTEXT_TRACKING_USER
	/* user_enter() can be traced, and runs after __unwind_deferred_exit_to_user(). */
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
	*cookie = unwind_get_cookie(info);
	if (!*cookie)
		return -ESRCH;

	ret = claim_slot(info, tracer, limit);
	if (ret > 0)
		queue_unwind_work(task);
	return min(ret, 0);
}

static bool has_user_stack(struct task_struct *task)
{
	if (is_user_task(task))
		return true;
	/* A task that has lost its mm still has the result of its last walk. */
	return (atomic_long_read(&task->unwind.state) & (STATE_FINAL | STATE_DEAD)) == STATE_FINAL;
}

/**
 * unwind_deferred_request - ask for the user stack of current
 * @tracer: A registered tracer.
 * @cookie: Set on success to a number that identifies the current state of the user registers.
 *
 * Before those registers change, @tracer is given a stack with this cookie, though the stack
 * may be empty.  All of the tracer's requests up to then share that delivery.  For requests
 * after the delivery, see &unwind_tracer.repeat.  A request from an NMI that lands just as the
 * cookie ends may bring a second copy of the stack to any tracer.
 *
 * Flattened, since its helpers are so short that calls to them would cost more than their work.
 *
 * Context: Any in which RCU is watching, NMIs and scheduler locks included.
 * Allocates nothing and wakes nobody.
 * Return: 0, or one of these errors, in which case this request gets no stack:
 * * -EINVAL - current is a kernel thread or worker, or has lost its mm.
 * * -ESRCH  - current is in the last stage of exit; see unwind_deferred_watch_exits().
 * * -EBUSY  - %UNWIND_DEFERRED_SLOTS other tracers have asked for this cookie.
 * * -EAGAIN - current might get to user space before the walk.
 */
__flatten int unwind_deferred_request(struct unwind_tracer *tracer, u64 *cookie)
{
	int err;

	if (!has_user_stack(current)) {
		/*
		 * Count a refusal only for an exiting user task.  A kernel thread has no user
		 * stack to lose.
		 */
		if (current->flags & PF_EXITING &&
		    !(current->flags & (PF_KTHREAD | PF_USER_WORKER)))
			unwind_count(UNWIND_STAT_REFUSALS);
		return -EINVAL;
	}

	err = is_too_late() ? -EAGAIN :
	      request(current, tracer, tracer->repeat ? UNWIND_MAX_DELIVERIES : 1, cookie);
	unwind_count(err ? UNWIND_STAT_REFUSALS : UNWIND_STAT_REQUESTS);
	return err;
}
EXPORT_SYMBOL_GPL(unwind_deferred_request);

/**
 * unwind_deferred_redeliver - have the stack of current delivered once more
 * @tracer: A tracer whose call of unwind_deferred_request() has just succeeded.
 *
 * This is for a tracer with several consumers, one of which asks after the stack has been
 * delivered.  The stack is not walked again.  Unlike &unwind_tracer.repeat this function has no
 * limit, so the caller must have one, or else the task may never return to user space.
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
 * unwind_deferred_pending - tell whether a task has yet to answer a tracer's request
 * @tracer: A registered tracer.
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

#ifdef CONFIG_UNWIND_USER_REMOTE
/*
 * As unwind_deferred_request(), within unwind_call_on_task().  A successful request always
 * leads to a delivery, even if @tracer has already had the stack for this cookie.
 */
int unwind_request_remote(struct unwind_tracer *tracer, struct task_struct *task, u64 *cookie)
{
	return has_user_stack(task) ? request(task, tracer, UINT_MAX, cookie) : -EINVAL;
}

/*
 * Returns whether a collector should deliver the stack of @task to @tracer, and if so sets
 * @pending.  Outside unwind_call_on_task(), the fields of @pending may be inconsistent with
 * each other.
 */
bool unwind_get_pending(struct unwind_tracer *tracer, struct task_struct *task,
			struct unwind_pending *pending)
{
	long slot, state = atomic_long_read_acquire(&task->unwind.state);

	if (!(state & UNWIND_STATE_ACTIVE))
		return false;
	find_slot(&task->unwind, tracer, &slot);
	pending->cookie = FIELD_GET(STATE_COOKIE, state);
	pending->cpu = FIELD_GET(SLOT_CPU, slot);
	pending->final = state & STATE_FINAL;
	return slot & (SLOT_PENDING | SLOT_COLLECT);
}

/* Drops the request that @tracer has made of @task.  Call it within unwind_call_on_task(). */
void unwind_cancel_pending(struct unwind_tracer *tracer, struct task_struct *task)
{
	long value;
	atomic_long_t *slot = find_slot(&task->unwind, tracer, &value);

	if (value)
		atomic_long_andnot(SLOT_PENDING | SLOT_COLLECT, slot);
}
#endif /* CONFIG_UNWIND_USER_REMOTE */

/**
 * unwind_deferred_fork - clear the requests that a new task has copied from its parent
 * @child: Not yet running.  There is nothing to undo if the fork fails.
 *
 * Context: Any.
 */
void unwind_deferred_fork(struct task_struct *child)
{
	child->unwind = (struct unwind_task) {};
}
