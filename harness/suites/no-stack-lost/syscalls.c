// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: syscalls CALLS
 *
 * Makes at least that many system calls from threads that fork, exec, exit, migrate
 * and take signals, and prints how many.  The sixth argument of each says through
 * which of digit0() to digit3() it was reached, and so what its stack must be.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../tools/testing/selftests/unwind/arch.h"

#define __frame		__attribute__((__noipa__))
#define DIGITS		6
#define WORKERS		8
#define CPUS		4
#define COUNT_FD	100
/*
 * A call's sixth argument is its mark: one of these prefixes, three hex digits of the call's
 * number, and a digit for each digitN() function on the way to the call.
 */
#define COUNTED		0xabcdUL
#define UNCOUNTED	0xabceUL

struct call {
	long		nr, a, b, c;
	unsigned long	kind, path;
};

static unsigned long *count, goal;
static char *exec_argv[] = { "/proc/self/exe", NULL };
static __thread unsigned int seed;

static __frame long leaf(const struct call *call)
{
	unsigned long mark = (call->kind << 12 | call->nr) << 4 * DIGITS | call->path;
	long ret;
	void *pc;

	if (call->kind == COUNTED)
		__atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
	ret = syscall6_at(&pc, call->nr, call->a, call->b, call->c, 0, 0, mark);

	/* Clear the register, or a later system call by the C library would seem to be marked. */
	register long sixth asm(REG_SYSCALL_F) = 0;

	asm volatile("" : : "r" (sixth));
	return ret;
}

static long (* const digits[4])(const struct call *call, int left);

/* Each digitN() function has a frame of a different size. */
#define DIGIT(n)								\
static __frame long digit##n(const struct call *call, int left)			\
{										\
	char pad[16 + 48 * (n)];							\
	long ret = left ? digits[call->path >> 4 * (left - 1) & 3](call, left - 1) :	\
			  leaf(call);						\
	asm volatile("" : : "r" (pad) : "memory");				\
	return ret;								\
}

DIGIT(0)
DIGIT(1)
DIGIT(2)
DIGIT(3)

static long (* const digits[4])(const struct call *call, int left) = {
	digit0, digit1, digit2, digit3
};

static __frame long marked(unsigned long kind, long nr, long a, long b, long c)
{
	struct call call = { nr, a, b, c, kind, rand_r(&seed) & 0x333333 };

	return digits[call.path >> 4 * (DIGITS - 1)](&call, DIGITS - 1);
}

static void some_calls(int nr)
{
	while (nr--)
		marked(COUNTED, SYS_getppid, 0, 0, 0);
}

static void on_signal(int signal)
{
	some_calls(2);
}

static void *exit_thread(void *arg)
{
	seed = (long)arg;
	some_calls(10);
	return (void *)marked(COUNTED, SYS_exit, 0, 0, 0);
}

static void *exec_thread(void *arg)
{
	seed = (long)arg;
	marked(COUNTED, SYS_execve, (long)exec_argv[0], (long)exec_argv, (long)environ);
	abort();
}

static void be_child(int dice)
{
	pthread_t thread;

	some_calls(20);
	if (dice == 0)
		exec_thread((void *)(long)seed);
	if (dice == 1 && !pthread_create(&thread, NULL, exec_thread, (void *)(long)seed)) {
		/* The exec may kill this thread before it gets to make the call. */
		marked(UNCOUNTED, SYS_ppoll, 0, 0, 0);
		abort();
	}
	marked(COUNTED, SYS_exit_group, 0, 0, 0);
}

static void do_something(void)
{
	static const struct timespec nap = { .tv_nsec = 1000 };
	int dice = rand_r(&seed) % 400, status;
	unsigned long cpus = 1UL << dice % CPUS;
	pthread_t thread;
	pid_t child;

	if (dice < 4) {
		child = fork();
		if (!child)
			be_child(dice);
		if (waitpid(child, &status, 0) != child || status)
			abort();
	} else if (dice < 20) {
		if (pthread_create(&thread, NULL, exit_thread, (void *)(long)seed) ||
		    pthread_join(thread, NULL))
			abort();
	} else if (dice < 150) {
		marked(COUNTED, SYS_sched_setaffinity, 0, sizeof(cpus), (long)&cpus);
	} else if (dice < 350) {
		marked(COUNTED, SYS_tkill, gettid(), SIGUSR1, 0);
	} else {
		marked(COUNTED, SYS_nanosleep, (long)&nap, 0, 0);
	}
}

static void *work(void *arg)
{
	seed = (long)arg;
	while (__atomic_load_n(count, __ATOMIC_RELAXED) < goal) {
		some_calls(20);
		do_something();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const struct itimerval often = { { 0, 20000 }, { 0, 20000 } };
	pthread_t workers[WORKERS];

	if (argc == 2 && (dup2(memfd_create("count", 0), COUNT_FD) < 0 || ftruncate(COUNT_FD, 8)))
		return 1;
	count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED, COUNT_FD, 0);
	if (count == MAP_FAILED)
		return 1;
	if (argc != 2) {
		seed = getpid();
		be_child(2);
	}

	goal = atol(argv[1]);
	signal(SIGUSR1, on_signal);
	signal(SIGALRM, on_signal);
	setitimer(ITIMER_REAL, &often, NULL);
	for (long i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, (void *)i + 1);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	signal(SIGALRM, SIG_IGN);
	fprintf(stderr, "made %lu\n", *count);
	return 0;
}
