// SPDX-License-Identifier: GPL-2.0
/* Answering requests: the walk of a task's own stack, its delivery, and the end of a cookie. */
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_interp.h>

#include "../access/wait.h"
#include "../tables/tables.h"
#include "buffer.h"
#include "cputime.h"
#include "registry.h"

/*
 * Returns the most frames that any tracer with a pending request wants, or 0 if there is
 * no such tracer.  Clears *@brief unless all of those tracers ask for brief waits.
 */
unsigned int unwind_wanted_depth(struct unwind_task *info, bool *brief)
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

		tracer = unwind_slot_tracer(value);
		if (!tracer) {
			/* The tracer has been unregistered since it asked. */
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
	if (FIELD_GET(SLOT_SERVED, value) < UNWIND_MAX_DELIVERIES)
		value += FIELD_PREP(SLOT_SERVED, 1);
	value |= SLOT_COLLECT;
	/*
	 * A plain store is enough, since requests leave a pending slot alone.  A request that
	 * comes after this store counts as a repeated request for the same cookie.
	 */
	atomic_long_set(slot, value - SLOT_PENDING);

	guard(rcu)();
	tracer = unwind_slot_tracer(value);
	if (!tracer)
		return;
	stack.regs = stack.mm ? current_pt_regs() : NULL;
	stack.cpu = FIELD_GET(SLOT_CPU, value);
	unwind_buffer_view(info->buffer, unwind_tracer_depth(tracer), &stack);
	tracer->deliver(tracer, &stack);

	/*
	 * Clear SLOT_COLLECT only after the callback.  A tracer that is stopping collects the
	 * stacks that have this bit.  If the bit were already clear the tracer would skip this
	 * task, and could stop receiving before the callback had written its record.
	 */
	smp_mb__before_atomic();
	atomic_long_andnot(SLOT_COLLECT, slot);
}

/* Returns true if there are pending requests, and all their tracers trust frame pointers. */
static bool all_trust_fp(struct unwind_task *info)
{
	struct unwind_tracer *tracer;
	atomic_long_t *slot;
	bool any = false;
	long value;

	guard(rcu)();
	for_each_slot(slot, info) {
		value = atomic_long_read(slot);
		tracer = value & SLOT_PENDING ? unwind_slot_tracer(value) : NULL;
		if (tracer && !READ_ONCE(tracer->trust_fp))
			return false;
		any |= !!tracer;
	}
	return any;
}

/*
 * Returns the id of the name queue for which the pending requests want interpreter frames.  Returns
 * 0 if no request wants them, and UNWIND_INTERP_ANY_QUEUE if several queues may be needed.
 */
static u64 wanted_name_queue(struct unwind_task *info)
{
	struct unwind_tracer *tracer;
	u64 queue, wanted = 0;
	atomic_long_t *slot;
	long value;

	/*
	 * An exiting task's last walk also answers later requests, whose queues are not known yet.
	 */
	if (current->flags & PF_EXITING)
		return UNWIND_INTERP_ANY_QUEUE;

	guard(rcu)();
	for_each_slot(slot, info) {
		value = atomic_long_read(slot);
		tracer = value & SLOT_PENDING ? unwind_slot_tracer(value) : NULL;
		queue = tracer ? READ_ONCE(tracer->name_queue) : 0;
		if (queue && queue != wanted)
			wanted = wanted ? UNWIND_INTERP_ANY_QUEUE : queue;
	}
	return wanted;
}

/* Walks the stack of current into its buffer, unless that already has the stack for @cookie. */
void unwind_walk_current(u64 cookie, unsigned int depth, const struct pt_regs *regs,
			 enum unwind_mode mode, bool brief)
{
	struct unwind_task *info = &current->unwind;
	struct unwind_reader reader __uninitialized;

	unwind_reader_init(&reader, mode);
	if (unwind_may_sleep(&reader) && unwind_tables_want_brief(reader.mm, brief))
		reader.wait_limit_ns = UNWIND_BRIEF_NS;
	unwind_buffer_fill(&info->buffer, cookie, depth, &reader, IS_ERR(info->regs) ? NULL : regs,
			   all_trust_fp(info));
	if (reader.mm && unwind_interp_is_in(reader.mm))
		unwind_buffer_add_interp(&info->buffer, wanted_name_queue(info), depth, &reader,
					 regs, all_trust_fp(info));
}

/*
 * Answers all pending requests of current, including those that arrive meanwhile.
 *
 * Flattened, since its helpers are so short that calls to them would cost more than their work.
 */
__flatten void unwind_serve(const struct pt_regs *regs, enum unwind_mode mode)
{
	struct unwind_task *info = &current->unwind;
	struct unwind_timer timer __uninitialized;
	bool timed = READ_ONCE(info->timed);
	atomic_long_t *slot;
	unsigned int depth;
	long state;
	u64 cookie;

	if (timed)
		unwind_timer_start(&timer);

	while ((state = atomic_long_fetch_andnot(STATE_PENDING, &info->state)) & STATE_PENDING) {
		cookie = FIELD_GET(STATE_COOKIE, state);

		for_each_slot(slot, info) {
			bool brief = true;

			if (!(atomic_long_read(slot) & SLOT_PENDING))
				continue;
			depth = unwind_wanted_depth(info, &brief);
			if (!depth)
				break;
			/* This walks again only if a later request wants more frames. */
			if (!(state & STATE_FINAL))
				unwind_walk_current(cookie, depth, regs, mode, brief);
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
	unwind_serve(current_pt_regs(), UNWIND_MODE_WAIT_PAGES);
}

void unwind_task_work(struct callback_head *work)
{
	atomic_long_andnot(STATE_QUEUED, &current->unwind.state);
	unwind_serve(current_pt_regs(), UNWIND_MODE_WAIT_TABLES);
}

/*
 * Ends the task's cookie, so that the next request starts a new one.  Returns false, and keeps
 * the cookie, if a request is pending.  If an NMI makes a request before the final cmpxchg, the
 * cmpxchg fails and the cookie is kept.  A request after the cmpxchg starts a new cookie.
 */
static bool try_end_cookie(struct unwind_task *info)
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

NOKPROBE_SYMBOL(try_end_cookie);

void __unwind_deferred_flush(const struct pt_regs *regs, bool may_sleep)
{
	do {
		unwind_serve(regs, may_sleep ? UNWIND_MODE_WAIT_TABLES : UNWIND_MODE_NOWAIT);
	} while (!try_end_cookie(&current->unwind));
}

void __unwind_deferred_flush_if_changed(const struct pt_regs *old)
{
	if (memcmp(old, current_pt_regs(), sizeof(*old)))
		__unwind_deferred_flush(old, true);
}

/* Empty on purpose: only the interrupt matters, since the return from it runs task work. */
static void reenter(struct irq_work *work)
{
}

static DEFINE_PER_CPU(struct irq_work, reenter_work) = IRQ_WORK_INIT_HARD(reenter);

void __unwind_deferred_exit_to_user(void)
{
	/*
	 * If a request has come after the exit path last checked for pending work, raise an
	 * interrupt.  It brings the task straight back into the kernel, with the same registers
	 * and the same cookie.
	 */
	if (!try_end_cookie(&current->unwind))
		irq_work_queue(this_cpu_ptr(&reenter_work));
}

NOKPROBE_SYMBOL(__unwind_deferred_exit_to_user);
