// SPDX-License-Identifier: GPL-2.0
/* Usage: cputime COMMAND...  Prints the nanoseconds for which it and its children have run. */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long nanoseconds(struct timeval time)
{
	return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	if (!fork()) {
		if (freopen("/dev/null", "w", stdout))
			execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	if (wait4(-1, &status, 0, &usage) < 0 || status)
		errx(1, "%s has failed", argv[1]);
	printf("%ld\n", nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime));
	return 0;
}
