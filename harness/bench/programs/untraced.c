// SPDX-License-Identifier: GPL-2.0
/* Prints the nanoseconds of a few operations: for each, the median of many turns. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

#define TURNS	501

static char *program;
static int fd;

static void call(void)
{
	getppid();
}

static void map(void)
{
	munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), 4096);
}

static void map_memory(void)
{
	munmap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void reap(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || status)
		errx(1, "a child has failed");
}

static void split(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	reap(child);
}

static void spawn(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(execl(program, program, "exit", NULL));
	reap(child);
}

static int compare(const void *a, const void *b)
{
	return *(long *)a - *(long *)b;
}

static void measure(const char *name, void (*operation)(void))
{
	long times[TURNS];

	for (int i = 0; i < TURNS; i++) {
		long before = now(), start = now();

		operation();
		times[i] = now() - start - (start - before);
	}
	qsort(times, TURNS, sizeof(*times), compare);
	printf("%s %ld\n", name, times[TURNS / 2]);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return 0;
	program = argv[0];
	fd = open(program, O_RDONLY);
	measure("call", call);
	measure("mmap-code", map);
	measure("mmap-memory", map_memory);
	measure("fork", split);
	measure("exec", spawn);
	return 0;
}
