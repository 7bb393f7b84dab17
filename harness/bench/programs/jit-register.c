// SPDX-License-Identifier: GPL-2.0
/* Times PR_ADD_SFRAME and PR_REMOVE_SFRAME, with the sample's function and table. */
#define main sample_main
#include "../../../samples/sframe/jit.c"
#undef main

#include <stdbool.h>
#include <stdlib.h>

#include "clock.h"

#define MAX_FUNCTIONS	200000
#define SLOT		32	/* bytes of code for each */

static unsigned char slots[MAX_FUNCTIONS][SLOT];
static struct table tables[MAX_FUNCTIONS];
static int order[MAX_FUNCTIONS];

static void choose_order(int n, bool shuffled)
{
	for (int i = 0; i < n; i++) {
		int other = shuffled ? random() % (i + 1) : i;

		order[i] = order[other];
		order[other] = i;
	}
}

static double add_all(int n)
{
	double start = now();

	for (int *i = order; i < order + n; i++) {
		struct table *own = &tables[*i];

		if (prctl(PR_ADD_SFRAME, own, own + 1, slots[*i], slots[*i] + own->size))
			err(1, "PR_ADD_SFRAME");
	}
	return now() - start;
}

static double remove_all(int n)
{
	double start = now();

	for (int *i = order; i < order + n; i++) {
		if (prctl(PR_REMOVE_SFRAME, &tables[*i], 0UL, 0UL, 0UL))
			err(1, "PR_REMOVE_SFRAME");
	}
	return now() - start;
}

/* Prints a name, and the cost of each addition and of each removal. */
static void measure(int n, bool shuffled)
{
	double adding;

	/* Lets RCU finish freeing, which would be charged to this turn. */
	sleep(10);
	choose_order(n, shuffled);
	adding = add_all(n);
	printf("%s-%d %.0f %.0f\n", shuffled ? "random" : "ascending", n, adding / n,
	       remove_all(n) / n);
}

/* The arguments are numbers of functions. */
int main(int argc, char **argv)
{
	for (int i = 0; i < MAX_FUNCTIONS; i++) {
		code = slots[i];
		compile_repeat(1);
		tables[i] = table;
		tables[i].start += (intptr_t)&table - (intptr_t)&tables[i];
	}

	for (int i = 1; i < argc; i++) {
		measure(atoi(argv[i]), false);
		measure(atoi(argv[i]), true);
	}
	return 0;
}
