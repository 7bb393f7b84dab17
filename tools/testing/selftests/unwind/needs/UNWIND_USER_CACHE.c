// SPDX-License-Identifier: GPL-2.0
#include <sys/wait.h>
#include <unistd.h>

#define OPTION "UNWIND_USER_CACHE"
#include "../cache/warm_up.h"
#include "needs.h"

static bool walk(void *rec)
{
	static struct stack stack;

	return !take_stack(rec, &stack);
}

static bool is_present(void)
{
	pid_t child = fork();
	int status;

	/*
	 * The rule cache has no interface to probe, so check whether repeated walks stop
	 * searching tables.  Do that in a child, so that the tests start with no cache.
	 */
	if (!child) {
		static struct recorder rec;

		_exit(!recorder_open_trigger(&rec, 0) && !warm_up(walk, &rec));
	}
	return waitpid(child, &status, 0) != child || status != W_EXITCODE(1, 0);
}
