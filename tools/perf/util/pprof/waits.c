// SPDX-License-Identifier: GPL-2.0
/*
 * Measure time off the CPU in a recording that has sched:sched_switch and --switch-events.  A wait
 * has the stack of the tracepoint's sample, and lasts until the record of the next switch in.
 */
#include <stdint.h>

#include "waits.h"

/* A thread's pprof_entry.values: when its wait began, and the sample that gets the time, or 0 */
enum { WAIT_START, WAIT_SAMPLE };

/* In place of the start: the thread's next switch is its last, and begins no wait. */
#define EXITED	UINT64_MAX

static u64 *find_thread(struct pprof_waits *waits, u32 tid)
{
	return pprof__add(waits->pprof, &waits->threads, &tid, sizeof(tid))->values;
}

static void end_wait(u64 *thread, u64 time)
{
	struct pprof_entry *sample = (void *)(uintptr_t)thread[WAIT_SAMPLE];

	if (sample && time > thread[WAIT_START])
		sample->values[PPROF_PERIOD] += time - thread[WAIT_START];
	thread[WAIT_SAMPLE] = 0;
}

/* The length of the wait will be added to the period of @sample, a member of pprof.samples. */
void pprof_waits__begin(struct pprof_waits *waits, u32 tid, u64 time, struct pprof_entry *sample)
{
	u64 *thread = find_thread(waits, tid);

	if (thread[WAIT_START] == EXITED)
		return;
	thread[WAIT_START] = time;
	thread[WAIT_SAMPLE] = (uintptr_t)sample;
}

void pprof_waits__end(struct pprof_waits *waits, u32 tid, u64 time)
{
	end_wait(find_thread(waits, tid), time);
}

/* Call this when a thread is seen to run.  If it has a wait, the end of that was lost. */
void pprof_waits__drop(struct pprof_waits *waits, u32 tid)
{
	find_thread(waits, tid)[WAIT_SAMPLE] = 0;
}

/* Call this when a thread exits, and when a new thread takes its ID. */
void pprof_waits__set_exited(struct pprof_waits *waits, u32 tid, bool exited)
{
	u64 *thread = find_thread(waits, tid);

	thread[WAIT_START] = exited ? EXITED : 0;
	thread[WAIT_SAMPLE] = 0;
}

void pprof_waits__end_all(struct pprof_waits *waits, u64 time)
{
	struct pprof_entry *entry;

	pprof_table__for_each(&waits->threads, entry)
		end_wait(entry->values, time);
}
