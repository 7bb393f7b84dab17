// SPDX-License-Identifier: GPL-2.0
/*
 * Measure time off the CPU in a recording that has sched:sched_switch and --switch-events.  A wait
 * has the stack of the tracepoint's sample, and lasts until the record of the next switch in.
 */
#include <stdint.h>

#include "waits.h"

/* A thread's pprof_entry.values: when its wait began, and the sample that gets the time, or 0 */
enum { WAIT_START, WAIT_SAMPLE };

/* A special value of WAIT_START: the thread has exited, so its last switch begins no wait. */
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

/*
 * Starts a wait of the thread @tid at @time.  When the wait ends, its length is added to the period
 * of @sample, a member of pprof.samples.
 */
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

/*
 * Discards the open wait of the thread @tid, if any.  This is for a thread that is seen running,
 * which means that the record that ended its wait was lost.
 */
void pprof_waits__drop(struct pprof_waits *waits, u32 tid)
{
	find_thread(waits, tid)[WAIT_SAMPLE] = 0;
}

/* Marks the thread @tid as exited, or clears that mark when a new thread reuses the ID. */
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
