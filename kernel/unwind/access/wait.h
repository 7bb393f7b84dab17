/* SPDX-License-Identifier: GPL-2.0 */
/* What a walk may wait for, and for how long. */
#ifndef _KERNEL_UNWIND_WAIT_H
#define _KERNEL_UNWIND_WAIT_H

#include <linux/limits.h>
#include <linux/time64.h>

#include "reader.h"

/* A thread's full allowance for brief waits: see unwind_tracer::brief and allowance.c. */
#define UNWIND_BRIEF_NS		(30 * NSEC_PER_MSEC)
/* A file or a lock that takes this long is taken to be stuck. */
#define UNWIND_STUCK_NS		NSEC_PER_SEC
/* A wait sleeps for at most this long at a time, and then checks whether the task must freeze. */
#define UNWIND_MAX_PAUSE_NS	(100 * NSEC_PER_MSEC)

/* Whether the walk may sleep until a lock or a disk is ready, rather than poll with a limit */
static inline bool unwind_may_block(const struct unwind_reader *reader)
{
	return reader->wait_limit_ns == U64_MAX;
}

bool unwind_is_time_critical(void);
enum unwind_mode unwind_safe_mode(enum unwind_mode wanted);
bool unwind_may_keep_waiting(const struct unwind_reader *reader);
int unwind_charge_wait(struct unwind_reader *reader);
int unwind_poll(struct unwind_reader *reader, u64 since);
int unwind_lock_mm(struct unwind_reader *reader);
bool unwind_sleep_briefly(s64 ns, s64 allowance);
bool unwind_pause_current(struct unwind_reader *reader, u64 since, u64 now);

#endif /* _KERNEL_UNWIND_WAIT_H */
