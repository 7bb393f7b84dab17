// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: server MB SECONDS LIBRARY...
 *
 * Holds that much memory, prints a line and waits for SIGUSR1.  Then it loads the libraries,
 * and works for a while.  Prints the microseconds that loading took, and the longest time for
 * which it could not handle a signal.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

static long last_tick, longest_gap;
static char *held;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void tick(int signal)
{
	long gap = now() - last_tick;

	last_tick += gap;
	if (gap > longest_gap)
		longest_gap = gap;
}

/* In libLLVM, if that is the library.  Else in the dynamic loader. */
static void work(void *library)
{
	void (*dispose)(void *context) = dlsym(library, "LLVMContextDispose");
	void *(*create)(void) = dlsym(library, "LLVMContextCreate");

	if (create && dispose)
		dispose(create());
}

int main(int argc, char **argv)
{
	const struct itimerval period = { { 0, 2000 }, { 0, 2000 } };
	size_t size = atol(argv[1]) << 20;
	long start, loaded;
	void *library = NULL;
	sigset_t go;

	held = malloc(size);
	memset(held, 1, size);
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	puts("ready");
	fflush(stdout);
	while (sigwaitinfo(&go, NULL) < 0)
		;

	start = now();
	last_tick = start;
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &period, NULL);
	for (int i = 3; i < argc; i++) {
		library = dlopen(argv[i], RTLD_NOW);
		if (!library)
			return puts(dlerror());
	}
	loaded = now();
	while (now() - loaded < atof(argv[2]) * 1e6)
		work(library);
	printf("%ld %ld\n", loaded - start, longest_gap);
	return size && !held[size - 1];
}
