// SPDX-License-Identifier: GPL-2.0
/* Waiting for a supplier's answer. */
#include <linux/jiffies.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "side.h"

/* Ends the waits for @supplier, and lets none begin until it has answered for some file. */
void side_give_up_waiting(struct unwind_supplier *supplier)
{
	WRITE_ONCE(supplier->was_stuck, true);
	WRITE_ONCE(supplier->stuck, true);
	wake_up_all(&supplier->answered);
}

/* A busy supplier goes on making calls, and a stopped one does not. */
static long time_left(struct unwind_supplier *supplier, unsigned long start)
{
	unsigned long last_call = READ_ONCE(supplier->last_call);
	unsigned long since = time_after(last_call, start) ? last_call : start;
	unsigned long now = jiffies;

	return min_t(long, since + READ_ONCE(supplier->patience) - now,
		     start + msecs_to_jiffies(UNWIND_SIDE_MAX_WAIT_MS) - now);
}

static bool sleep_patiently(struct unwind_supplier *supplier, unsigned long start)
{
	long left = time_left(supplier, start);

	if (left <= 0) {
		side_give_up_waiting(supplier);
		return false;
	}
	schedule_timeout(min_t(long, left, nsecs_to_jiffies(UNWIND_MAX_PAUSE_NS)));
	return true;
}

/**
 * side_wait - wait until a supplier has answered for a file, or until that takes too long
 * @supplier: The caller holds a reference.
 * @file: Likewise.
 * @reader: Of the walk that waits.
 *
 * A brief wait ends soon after the file was first asked for.  So a table that is slow to
 * come costs one such wait, not one for each walk.
 *
 * Context: May sleep.  No lock held, but that of a seq_file which current is reading.
 */
void side_wait(struct unwind_supplier *supplier, const struct file *file,
	       const struct unwind_reader *reader)
{
	bool brief = !reader->outside && (reader->brief || READ_ONCE(supplier->brief));
	u64 start_ns = ktime_get_ns(), asked_at = start_ns;
	unsigned long start = jiffies;
	bool slept = false;
	DEFINE_WAIT(wait);

	for (;; slept = true) {
		prepare_to_wait(&supplier->answered, &wait, TASK_KILLABLE | TASK_FREEZABLE_UNSAFE);
		if (READ_ONCE(supplier->stuck) || !READ_ONCE(supplier->patience) ||
		    !unwind_may_go_on_waiting(reader) ||
		    !side_answer_is_coming(supplier, file, &asked_at))
			break;
		if (brief ? !unwind_sleep_briefly(asked_at + UNWIND_BRIEF_NS - ktime_get_ns()) :
			    !sleep_patiently(supplier, start))
			break;
	}
	finish_wait(&supplier->answered, &wait);

	if (slept) {
		atomic64_inc(&supplier->waits);
		atomic64_add(ktime_get_ns() - start_ns, &supplier->waited_ns);
	}
}
