// SPDX-License-Identifier: GPL-2.0
/* Waiting for a supplier's answer. */
#include <linux/jiffies.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "../access/wait.h"
#include "request.h"
#include "wait.h"

static_assert(UNWIND_SIDE_BRIEF_MS * NSEC_PER_MSEC == UNWIND_BRIEF_NS);

/*
 * A thread's allowance for brief waits, as long as the supplier keeps making calls.  It is
 * larger than the allowance for waits on pages, since a program that is starting, or loading a
 * library, needs hundreds of new partial tables.
 */
#define ALLOWANCE_NS	(UNWIND_SIDE_ALLOWANCE_MS * NSEC_PER_MSEC)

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

/* Returns false if the walk has no time left for a brief wait that must end at @deadline. */
static bool sleep_briefly(struct unwind_supplier *supplier, struct unwind_reader *reader,
			  u64 deadline)
{
	u64 now = ktime_get_ns();

	if (!reader->table_deadline)
		reader->table_deadline = now + UNWIND_BRIEF_NS;
	return unwind_sleep_briefly(min(deadline, reader->table_deadline) - now,
				    READ_ONCE(supplier->silent) ? UNWIND_BRIEF_NS : ALLOWANCE_NS);
}

/**
 * side_wait - wait until a supplier has answered for a file, or until the wait times out
 * @supplier: The supplier.  The caller holds a reference.
 * @file: The mapped file.  The caller holds a reference.
 * @part: The index of a part whose partial table also ends the wait, or %SIDE_NO_PART.
 * @reader: The reader of the walk that waits.
 *
 * The time limit of a brief wait counts from when the file or a part was first requested, or
 * from the supplier's last progress on parts.  So a slow table costs one brief wait in total,
 * not one for each walk.
 *
 * A walk that may wait only for pages, as in exec and exit, can hold locks that the supplier
 * needs.  It waits briefly, and only for a supplier that is making parts of @file already.
 *
 * Context: May sleep.
 */
void side_wait(struct unwind_supplier *supplier, const struct file *file, unsigned long part,
	       struct unwind_reader *reader)
{
	bool reluctant = reader->mode == UNWIND_MODE_WAIT_PAGES;
	bool brief = !unwind_is_remote(reader) &&
		     (reluctant || !unwind_may_block(reader) || READ_ONCE(supplier->brief));
	u64 deadline, start_ns = ktime_get_ns(), requested_at = start_ns;
	unsigned long start = jiffies;
	struct side_request *request;
	bool slept = false;
	DEFINE_WAIT(wait);

	request = part == SIDE_NO_PART ? NULL : side_request_find(supplier, file);
	if (reluctant && !request)
		return;

	for (;; slept = true) {
		/* A task that may hold locks must not be frozen with them. */
		prepare_to_wait(&supplier->answer_wait, &wait,
				TASK_KILLABLE | (reluctant ? 0 : TASK_FREEZABLE_UNSAFE));
		if (READ_ONCE(supplier->stuck) || !READ_ONCE(supplier->timeout) ||
		    !unwind_may_keep_waiting(reader) ||
		    !side_answer_is_coming(supplier, file, &requested_at))
			break;
		deadline = request ? side_parts_deadline(&request->parts, part, reluctant) :
				     requested_at + UNWIND_BRIEF_NS;
		if (!deadline)
			break;
		if (!brief && !sleep_until_timeout(supplier, start))
			break;
		if (brief && !sleep_briefly(supplier, reader, deadline)) {
			if (slept && time_before(READ_ONCE(supplier->last_call), start))
				WRITE_ONCE(supplier->silent, true);
			break;
		}
	}
	finish_wait(&supplier->answer_wait, &wait);

	if (request)
		side_request_put(request);
	if (slept) {
		atomic64_inc(&supplier->waits);
		atomic64_add(ktime_get_ns() - start_ns, &supplier->waited_ns);
	}
}

/*
 * Like side_wait(), but for an answer that is not a table: waits while @is_awaited(@data)
 * returns true.  @is_awaited must not sleep.
 */
void side_wait_while(struct unwind_supplier *supplier, struct unwind_reader *reader,
		     bool (*is_awaited)(void *data), void *data)
{
	bool brief = !unwind_is_remote(reader) &&
		     (!unwind_may_block(reader) || READ_ONCE(supplier->brief));
	u64 start_ns = ktime_get_ns();
	unsigned long start = jiffies;
	DEFINE_WAIT(wait);

	do {
		prepare_to_wait(&supplier->answer_wait, &wait,
				TASK_KILLABLE | TASK_FREEZABLE_UNSAFE);
		if (READ_ONCE(supplier->stuck) || READ_ONCE(supplier->closed) ||
		    !READ_ONCE(supplier->timeout) || !unwind_may_keep_waiting(reader) ||
		    !is_awaited(data))
			break;
	} while (brief ? sleep_briefly(supplier, reader, start_ns + UNWIND_BRIEF_NS) :
			 sleep_until_timeout(supplier, start));
	finish_wait(&supplier->answer_wait, &wait);
	if (brief && is_awaited(data) && ktime_get_ns() - start_ns >= UNWIND_BRIEF_NS)
		WRITE_ONCE(supplier->silent, true);

	atomic64_inc(&supplier->waits);
	atomic64_add(ktime_get_ns() - start_ns, &supplier->waited_ns);
}
