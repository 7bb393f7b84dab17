// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cputime [-p PID] COMMAND...
 *
 * Prints the nanoseconds for which the command and its children have run, or with -p those for
 * which the process PID has run meanwhile.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long nanoseconds(struct timeval time)
{
	return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

static long time_of(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		errx(1, "there is no process %d", pid);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	pid_t other = argc > 3 && !strcmp(argv[1], "-p") ? atoi(argv[2]) : 0;
	long before = other ? time_of(other) : 0;
	struct rusage usage;
	int status;

	argv += other ? 2 : 0;
	if (!fork()) {
		if (freopen("/dev/null", "w", stdout))
			execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	if (wait4(-1, &status, 0, &usage) < 0 || status)
		errx(1, "%s has failed", argv[1]);
	printf("%ld\n", other ? time_of(other) - before :
				nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime));
	return 0;
}
