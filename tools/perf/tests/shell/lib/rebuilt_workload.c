// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: rebuilt_workload [loop | late LIBRARY]
 *
 * Calls getppid() from keep() three times, or for ever with "loop".  With "late" it waits for
 * SIGUSR1, and then makes the calls from a new thread, through plugin() in LIBRARY.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CALLER(name)							\
	__attribute__((__noipa__)) void name(void)			\
	{								\
		for (int i = 0; i < 3; i++)				\
			getppid();					\
		asm volatile("");					\
	}

#ifdef LIBRARY
CALLER(plugin)
#else
CALLER(keep)

static void say_ready(void)
{
	if (write(STDOUT_FILENO, "here\n", 5) < 0)
		abort();
}

static void *repeat(void *function)
{
	prctl(PR_SET_NAME, "caf\xc3\xa9");
	say_ready();
	for (;;) {
		((void (*)(void))function)();
		usleep(100000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	sigset_t wanted;
	int got;

	if (argc < 2) {
		keep();
		return 0;
	}
	if (!strcmp(argv[1], "loop"))
		repeat(keep);

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	say_ready();
	sigwait(&wanted, &got);
	pthread_create(&thread, NULL, repeat, dlsym(dlopen(argv[2], RTLD_NOW), "plugin"));
	return pthread_join(thread, NULL);
}
#endif
