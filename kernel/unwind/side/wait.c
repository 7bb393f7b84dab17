// SPDX-License-Identifier: GPL-2.0
/* Waiting for a supplier's answer. */
#include <linux/jiffies.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "../access/wait.h"
#include "request.h"
#include "wait.h"

static_assert(UNWIND_SIDE_BRIEF_MS * NSEC_PER_MSEC == UNWIND_BRIEF_NS);

/**
 * side_mark_stuck - stop waiting for a supplier
 * @supplier: The supplier.  No new wait begins until it has answered for some file.
 *
 * Context: Any but NMI.
 */
void side_mark_stuck(struct unwind_supplier *supplier)
{
	WRITE_ONCE(supplier->was_stuck, true);
	WRITE_ONCE(supplier->stuck, true);
	wake_up_all(&supplier->answer_wait);
}

/*
 * Returns the jiffies that are left of a wait that began at @start.  The timeout runs from
 * the supplier's last ioctl, because a busy supplier keeps making calls and a stopped one
 * does not.
 */
static long time_left(struct unwind_supplier *supplier, unsigned long start)
{
	unsigned long last_call = READ_ONCE(supplier->last_call);
	unsigned long since = time_after(last_call, start) ? last_call : start;
	unsigned long now = jiffies;

	return min_t(long, since + READ_ONCE(supplier->timeout) - now,
		     start + msecs_to_jiffies(UNWIND_SIDE_MAX_WAIT_MS) - now);
}

static bool sleep_until_timeout(struct unwind_supplier *supplier, unsigned long start)
{
	long left = time_left(supplier, start);

	if (left <= 0) {
		side_mark_stuck(supplier);
		return false;
	}
	schedule_timeout(min_t(long, left, nsecs_to_jiffies(UNWIND_MAX_PAUSE_NS)));
	return true;
}

/**
 * side_wait - wait until a supplier has answered for a file, or until the wait times out
 * @supplier: The supplier.  The caller holds a reference.
 * @file: The mapped file.  The caller holds a reference.
 * @reader: The reader of the walk that waits.
 *
 * The limit of a brief wait runs from the time when the file was requested.  So a table that
 * is slow to come costs one brief wait in all, not one for each walk.
 *
 * Context: May sleep.  No lock may be held, except that of a seq_file which current reads.
 */
void side_wait(struct unwind_supplier *supplier, const struct file *file,
	       const struct unwind_reader *reader)
{
	bool brief = !unwind_is_remote(reader) &&
		     (!unwind_may_block(reader) || READ_ONCE(supplier->brief));
	u64 start_ns = ktime_get_ns(), requested_at = start_ns;
	unsigned long start = jiffies;
	bool slept = false;
	DEFINE_WAIT(wait);

	for (;; slept = true) {
		prepare_to_wait(&supplier->answer_wait, &wait,
				TASK_KILLABLE | TASK_FREEZABLE_UNSAFE);
		if (READ_ONCE(supplier->stuck) || !READ_ONCE(supplier->timeout) ||
		    !unwind_may_keep_waiting(reader) ||
		    !side_answer_is_coming(supplier, file, &requested_at))
			break;
		if (brief ? !unwind_sleep_briefly(requested_at + UNWIND_BRIEF_NS - ktime_get_ns()) :
			    !sleep_until_timeout(supplier, start))
			break;
	}
	finish_wait(&supplier->answer_wait, &wait);

	if (slept) {
		atomic64_inc(&supplier->waits);
		atomic64_add(ktime_get_ns() - start_ns, &supplier->waited_ns);
	}
}
