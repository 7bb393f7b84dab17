// SPDX-License-Identifier: GPL-2.0
/* The program that the tests of 'perf ftrace stack' trace.  main() lists its modes. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define __frame		__attribute__((noipa))
#define no_tail_call()	({ asm volatile(""); })

static __frame void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		syscall(SYS_getppid);
	no_tail_call();
}

/*
 * The tests tell this function's events from those of long_sleeps() by the last argument of
 * nanosleep(), which is NULL only here.
 */
static __frame void *short_sleeps(void *count)
{
	static const struct timespec time = { .tv_nsec = 1000000 };

	for (long i = 0; i < (long)count; i++)
		syscall(SYS_nanosleep, &time, NULL);
	return NULL;
}

static __frame void long_sleeps(long count, time_t seconds)
{
	struct timespec time = { .tv_sec = seconds, .tv_nsec = 3000000 }, left;

	while (count--)
		syscall(SYS_nanosleep, &time, &left);
}

/* Prints the position of @function in the program's file, which is what a uprobe takes. */
static void print_file_offset(void *function)
{
	unsigned long start, end, offset, addr = (unsigned long)function;
	FILE *maps = fopen("/proc/self/maps", "r");

	while (maps && fscanf(maps, "%lx-%lx %*s %lx%*[^\n]", &start, &end, &offset) == 3) {
		if (addr >= start && addr < end)
			printf("%#lx\n", addr - start + offset);
	}
}

/* The header of an event in ftrace's ring buffer */
struct header {
	uint32_t type_len:5, time_delta:27;
};

struct event {
	struct header	header;
	uint16_t	type, flags;
	int32_t		pid;
	uint32_t	fields[2];
};

/*
 * Writes two pages of ftrace's ring buffer (sub-buffers) to stdout, as trace_pipe_raw would.  The
 * first has an event.  The second is marked as following lost events.  It starts with a "time
 * extend" record, which holds only a time delta, and then has a lost event's kernel stack.
 */
static void write_subbufs(int event_type, int stack_type)
{
	static struct {
		uint64_t	time, commit;
		char		data[4096 - 16];
	} subbufs[2];
	struct event event = { .header.type_len = 4, .type = event_type, .pid = 1 };
	struct header extend[2] = { { .type_len = 30, .time_delta = 1 } };

	subbufs[0].time = 1;
	subbufs[0].commit = sizeof(event);
	memcpy(subbufs[0].data, &event, sizeof(event));

	event.type = stack_type;
	subbufs[1].time = 2;
	subbufs[1].commit = 1U << 31 | (sizeof(extend) + sizeof(event));
	memcpy(subbufs[1].data, extend, sizeof(extend));
	memcpy(subbufs[1].data + sizeof(extend), &event, sizeof(event));
	fwrite(subbufs, sizeof(subbufs), 1, stdout);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	long count = argc > 2 ? atol(argv[2]) : 0;
	pthread_t thread;

	if (!strcmp(mode, "recurse")) {
		recurse(count); /* The tests look for this line. */
	} else if (!strcmp(mode, "repeat")) {
		while (count--)
			recurse(1);
	} else if (!strcmp(mode, "serve")) {
		/* For each byte of input, call getppid() and then print "done". */
		while (getchar() != EOF) {
			recurse(1);
			puts("done");
			fflush(stdout);
		}
	} else if (!strcmp(mode, "threads")) {
		pthread_create(&thread, NULL, short_sleeps, (void *)count);
		long_sleeps(count, 0);
		pthread_join(thread, NULL);
	} else if (!strcmp(mode, "sleep")) {
		long_sleeps(1, count);
	} else if (!strcmp(mode, "rename")) {
		prctl(PR_SET_NAME, argv[2]);
	} else if (!strcmp(mode, "offset")) {
		print_file_offset(recurse);
	} else if (!strcmp(mode, "subbufs")) {
		write_subbufs(count, atoi(argv[3]));
	} else {
		return 1;
	}
	return 0;
}
