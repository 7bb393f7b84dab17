// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: chain DEPTH CALLS THREADS LIBRARY...
 *
 * Each thread calls getppid() under DEPTH frames, which are drawn anew each time from the
 * functions of the libraries.  Prints the nanoseconds of the first call, and then their
 * mean for CALLS calls in all, after as many more as it takes to meet every function.
 * With REALTIME in its environment, nothing else runs on its CPU meanwhile.  With LIBC, the
 * system call is made by the C library.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../../tools/testing/selftests/unwind/arch.h"
#include "chain.h"
#include "clock.h"

#define MAX_DEPTH	1000
#define MAX_THREADS	1000

static link_t links[100000];
static int nr_links, depth, nr_calls, nr_threads;
static bool through_libc;
static __thread long spent;
static pthread_barrier_t turn;
static long total;

/* From a preloaded library, which then takes the place of the system call. */
void bench_sample(void) __attribute__((__weak__));

/* The C library may have no table, and has no frame pointers. */
static __attribute__((__noipa__)) long leaf(const struct path *path)
{
	long start = now();
	void *pc;

	if (bench_sample)
		bench_sample();
	else if (through_libc)
		getppid();
	else
		syscall_at(&pc, SYS_getppid, 0, 0, 0, 0);
	spent += now() - start;
	return 0;
}

static long call(int times, unsigned int seed)
{
	struct path path[MAX_DEPTH + 2];

	spent = 0;
	while (times--) {
		for (int i = 0; i < depth - 1; i++)
			path[i].next = links[rand_r(&seed) % nr_links];
		path[depth - 1].next = leaf;
		path->next(path + 1);
	}
	return spent;
}

static void *work(void *arg)
{
	call(1, 1);
	pthread_barrier_wait(&turn);
	__atomic_add_fetch(&total, call(nr_calls / nr_threads, (long)arg), __ATOMIC_RELAXED);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	long first;

	if (argc < 5)
		errx(2, "usage: chain DEPTH CALLS THREADS LIBRARY...");
	depth = atoi(argv[1]);
	nr_calls = atoi(argv[2]);
	nr_threads = atoi(argv[3]);
	through_libc = getenv("LIBC");
	for (int i = 4; i < argc; i++)
		nr_links += load_links(argv[i], links + nr_links);

	/* Not before it has loaded its files, since a real-time task waits for no table. */
	if (getenv("REALTIME") && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }))
		err(1, "SCHED_FIFO");

	now();
	first = call(1, 1);
	call(15 * nr_links / depth, 2);

	pthread_barrier_init(&turn, NULL, nr_threads);
	for (long i = 1; i < nr_threads; i++)
		pthread_create(&threads[i], NULL, work, (void *)(3 + i));
	work((void *)3);
	for (int i = 1; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	printf("%ld %ld\n", first, total / nr_calls);
	return 0;
}
