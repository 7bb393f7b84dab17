// SPDX-License-Identifier: GPL-2.0
/* One function frees what it allocates, and the other loses 1,000 bytes at each call. */
#include <stdlib.h>
#include <unistd.h>

#define __frame	__attribute__((__noipa__))

static void *volatile block;

static __frame void tidy(void)
{
	block = malloc(100);
	block = realloc(block, 300);
	free(block);
	block = NULL;
}

static __frame void leaky(void)
{
	block = calloc(10, 100);
	block = NULL;
}

int main(void)
{
	for (;;) {
		tidy();
		leaky();
		usleep(50000);
	}
}
