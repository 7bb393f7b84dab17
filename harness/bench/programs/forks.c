// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: forks DEPTH REQUESTS LIBRARY
 *
 * A server that forks for each request.  A child runs about 1.8 million instructions under
 * DEPTH frames, which it keeps drawing anew from the functions of the library.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "chain.h"

#define MAX_DEPTH	1000
#define STACKS		30
#define TURNS		10000

static link_t links[100000];
static int nr_links;

static __attribute__((__noipa__)) long leaf(const struct path *path)
{
	unsigned long value = (unsigned long)path;

	for (int i = 0; i < TURNS; i++)
		value ^= value >> 3 | 1;
	return value;
}

static void serve(int depth, unsigned int seed)
{
	struct path path[MAX_DEPTH + 2];

	for (int stack = 0; stack < STACKS; stack++) {
		for (int i = 0; i < depth - 1; i++)
			path[i].next = links[rand_r(&seed) % nr_links];
		path[depth - 1].next = leaf;
		path->next(path + 1);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: forks DEPTH REQUESTS LIBRARY");
	nr_links = load_links(argv[3], links);

	for (int request = atoi(argv[2]); request; request--) {
		int status;

		if (!fork()) {
			serve(atoi(argv[1]), request);
			_exit(0);
		}
		if (wait(&status) < 0 || status)
			errx(1, "a child has failed");
	}
	return 0;
}
