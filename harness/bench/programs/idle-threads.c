// SPDX-License-Identifier: GPL-2.0
/* Usage: idle-threads NUMBER  Starts that many threads, prints a line, and sleeps. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	for (int i = atoi(argv[1]); i; i--) {
		if (pthread_create(&thread, &attr, sleep_for_ever, NULL))
			errx(1, "cannot start a thread");
	}
	puts("ready");
	fflush(stdout);
	sleep_for_ever(NULL);
}
