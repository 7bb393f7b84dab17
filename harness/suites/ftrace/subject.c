// SPDX-License-Identifier: GPL-2.0
/*
 * What the tests of 'perf ftrace stack' trace.  They find the lines that they
 * expect by the comments.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#define __frame		__attribute__((__noipa__))

static __always_inline void no_tail_call(void)
{
	asm volatile("");
}

/* Not through the C library, which may have no table. */
static __always_inline void call(long nr, long a, long b)
{
	asm volatile("syscall" : "+a" (nr) : "D" (a), "S" (b) : "rcx", "r11", "memory");
}

static __frame void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		call(SYS_getppid, 0, 0);
	no_tail_call();
}

/* Each sleep has the other thread's events between its cookie and its stack. */
static __frame void *short_sleeps(void *count)
{
	for (long i = 0; i < (long)count; i++)
		call(SYS_nanosleep, (long)&(struct timespec){ .tv_nsec = 1000000 }, 0);
	return NULL;
}

static __frame void long_sleeps(long count)
{
	static const struct timespec time = { .tv_nsec = 3000000 };
	struct timespec left;

	while (count--)
		call(SYS_nanosleep, (long)&time, (long)&left);
}

static __frame void open_through_libc(void)
{
	fclose(fopen("/etc/passwd", "r")); /* the fopen line */
	no_tail_call();
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 0;
	pthread_t thread;

	if (!strcmp(argv[1], "recurse")) {
		recurse(count); /* the recurse line */
	} else if (!strcmp(argv[1], "repeat")) {
		while (count--)
			recurse(0);
	} else if (!strcmp(argv[1], "sleep")) {
		pthread_create(&thread, NULL, short_sleeps, (void *)count);
		long_sleeps(count);
		pthread_join(thread, NULL);
	} else if (!strcmp(argv[1], "rename")) {
		call(SYS_prctl, PR_SET_NAME, (long)argv[2]);
	} else {
		open_through_libc();
	}
	return 0;
}
