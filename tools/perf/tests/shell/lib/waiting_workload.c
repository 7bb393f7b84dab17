// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: waiting_workload SCENE [NUMBER]
 *
 * Runs the scenario named SCENE, called through main(), outer() and inner().  A scenario that
 * does not exit prints a line once it has reached its final state.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define __frame		__attribute__((__noipa__))
#define ROUNDS		3

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t barrier;
static int pipe_fds[2];

static inline void no_tail_call(void)
{
	asm volatile("");
}

static void ready(void)
{
	if (write(STDOUT_FILENO, "here\n", 5) < 0)
		abort();
}

static void start(void *(*func)(void *arg))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 1 << 16);
	if (pthread_create(&thread, &attr, func, NULL))
		abort();
}

static __frame void *sleep_for_ever(void *arg)
{
	syscall(SYS_ppoll, NULL, 0, NULL, NULL);
	return arg;
}

static int is_paused(pid_t pid)
{
	char path[32];
	int nr = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	file = fopen(path, "r");
	if (!file)
		abort();
	if (fscanf(file, "%d", &nr) != 1)
		nr = -1;
	fclose(file);
	return nr == SYS_ppoll;
}

static inline __attribute__((__always_inline__)) void inlined_loop(void)
{
	for (int i = 0; i < 1000000; i++)
		asm volatile("" : : "r" (i));
}

static __frame void spin(int milliseconds)
{
	struct timespec from, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
	do {
		inlined_loop();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - from.tv_sec) * 1000 + (now.tv_nsec - from.tv_nsec) / 1000000 <
		 milliseconds);
}

static __frame void take_both(int first)
{
	pthread_mutex_lock(&locks[first]);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&locks[!first]);
	no_tail_call();
}

static __frame void *left_side(void *arg)
{
	take_both(0);
	return arg;
}

static __frame void *right_side(void *arg)
{
	take_both(1);
	return arg;
}

static __frame void *produce(void *arg)
{
	/* The name contains markup and half of a UTF-8 character, to test escaping. */
	prctl(PR_SET_NAME, "<b>&producer..\xc3\xa9");
	for (int i = 0; i < 5; i++) {
		spin(40);
		if (write(pipe_fds[1], "", 1) != 1)
			abort();
	}
	return sleep_for_ever(arg);
}

static __frame void consume(void)
{
	char byte;

	for (int i = 0; i < 5; i++) {
		if (read(pipe_fds[0], &byte, 1) != 1)
			abort();
	}
}

static __frame void take_turn(void)
{
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&locks[1]);
	pthread_mutex_unlock(&locks[1]);
	pthread_barrier_wait(&barrier);
	no_tail_call();
}

static __frame void *take_turns(void *arg)
{
	for (int i = 0; i < ROUNDS; i++)
		take_turn();
	return sleep_for_ever(arg);
}

/* The other thread waits for the lock once in each round, and for longer than in the last. */
static __frame void hold_lock(int round)
{
	pthread_mutex_lock(&locks[1]);
	pthread_barrier_wait(&barrier);
	usleep(500000 * round);
	pthread_mutex_unlock(&locks[1]);
	pthread_barrier_wait(&barrier);
	no_tail_call();
}

static __frame void inner(const char *scene, int number)
{
	if (!strcmp(scene, "lives")) {
		/* One child execs, one is killed in its sleep, and then the parent exits. */
		pid_t child = fork();

		if (!child)
			execl("/bin/true", "true", NULL);
		wait(NULL);
		child = fork();
		if (!child)
			sleep_for_ever(NULL);
		while (!is_paused(child))
			usleep(10000);
		kill(child, SIGKILL);
		wait(NULL);
		_exit(0);
	} else if (!strcmp(scene, "sleep")) {
		while (number-- > 1)
			start(sleep_for_ever);
		ready();
		sleep_for_ever(NULL);
	} else if (!strcmp(scene, "spin")) {
		ready();
		spin(number);
	} else if (!strcmp(scene, "deadlock") || !strcmp(scene, "deadlock_with_main")) {
		pthread_barrier_init(&barrier, NULL, 3);
		start(left_side);
		start(right_side);
		while (number--)
			start(sleep_for_ever);
		pthread_barrier_wait(&barrier);
		ready();
		if (!strcmp(scene, "deadlock"))
			pthread_exit(NULL);
		sleep_for_ever(NULL);
	} else if (!strcmp(scene, "queue") && !pipe(pipe_fds)) {
		start(produce);
		consume();
	} else if (!strcmp(scene, "lock")) {
		pthread_barrier_init(&barrier, NULL, 2);
		start(take_turns);
		for (int round = 1; round <= ROUNDS; round++)
			hold_lock(round);
	} else {
		abort();
	}
	no_tail_call();
}

static __frame void outer(const char *scene, int number)
{
	inner(scene, number);
	no_tail_call();
}

int main(int argc, char **argv)
{
	outer(argc > 1 ? argv[1] : "", argc > 2 ? atoi(argv[2]) : 0);
	return 0;
}
