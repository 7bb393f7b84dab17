// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU-wide event goes on sampling a thread after its EXIT record, and those samples
 * need its name and maps.  So the last few threads that have exited are kept.
 */
#include <stdlib.h>

#include <linux/zalloc.h>

#include "machine.h"
#include "thread.h"

#define MAX_LINGERING	1024

static void evict(struct machine *machine, struct thread *thread)
{
	struct thread *found = threads__find(&machine->threads, thread__tid(thread));

	/* Its id may be another thread's by now, through a fork or an exec. */
	if (RC_CHK_EQUAL(found, thread) && RC_CHK_ACCESS(thread)->exited)
		machine__remove_thread(machine, found);
	thread__put(found);
	thread__put(thread);
}

/* Removes @thread later.  Returns false if the caller must do so now. */
bool machine__linger_thread(struct machine *machine, struct thread *thread)
{
	struct thread **slot;

	if (!machine->lingering)
		machine->lingering = calloc(MAX_LINGERING, sizeof(*machine->lingering));
	if (!machine->lingering)
		return false;

	slot = &machine->lingering[machine->nr_lingered++ % MAX_LINGERING];
	if (*slot)
		evict(machine, *slot);
	*slot = thread__get(thread);
	thread__set_exited(thread, /*exited=*/true);
	return true;
}

void machine__exit_lingering(struct machine *machine)
{
	for (int i = 0; machine->lingering && i < MAX_LINGERING; i++)
		thread__put(machine->lingering[i]);
	zfree(&machine->lingering);
}
