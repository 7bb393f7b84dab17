// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU-wide event goes on sampling a thread after its EXIT record, and resolving those samples
 * needs the thread's name and maps.  So the machine keeps the threads that exited most
 * recently, in a ring of fixed size.
 */
#include <stdlib.h>

#include <linux/zalloc.h>

#include "machine.h"
#include "thread.h"

#define MAX_EXITED_THREADS	1024

static void evict(struct machine *machine, struct thread *thread)
{
	struct thread *found = threads__find(&machine->threads, thread__tid(thread));

	/* A fork or an exec may have given the tid to a live thread, which must stay. */
	if (RC_CHK_EQUAL(found, thread) && RC_CHK_ACCESS(thread)->exited)
		machine__remove_thread(machine, found);
	thread__put(found);
	thread__put(thread);
}

/**
 * machine__keep_exited_thread - put off the removal of a thread that has exited
 * @machine: The thread's machine, which takes a reference.
 * @thread: Is removed from @machine once %MAX_EXITED_THREADS more threads have exited.
 *
 * Return: true, or false if memory ran out and the caller must remove @thread now.
 */
bool machine__keep_exited_thread(struct machine *machine, struct thread *thread)
{
	struct thread **slot;

	if (!machine->exited_threads)
		machine->exited_threads = calloc(MAX_EXITED_THREADS, sizeof(*slot));
	if (!machine->exited_threads)
		return false;

	slot = &machine->exited_threads[machine->nr_exited_threads++ % MAX_EXITED_THREADS];
	if (*slot)
		evict(machine, *slot);
	*slot = thread__get(thread);
	thread__set_exited(thread, /*exited=*/true);
	return true;
}

/* Drop the references that machine__keep_exited_thread() took. */
void machine__put_exited_threads(struct machine *machine)
{
	for (int i = 0; machine->exited_threads && i < MAX_EXITED_THREADS; i++)
		thread__put(machine->exited_threads[i]);
	zfree(&machine->exited_threads);
}
