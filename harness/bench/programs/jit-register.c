// SPDX-License-Identifier: GPL-2.0
/* Times PR_ADD_SFRAME and PR_REMOVE_SFRAME, with the sample's function and table. */
#define main sample_main
#include "../../samples/sframe/jit.c"
#undef main

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#define MAX_FUNCTIONS	200000
#define SLOT		32	/* bytes of code for each */

static unsigned char slots[MAX_FUNCTIONS][SLOT];
static struct table tables[MAX_FUNCTIONS];
static int order[MAX_FUNCTIONS];

/* Under "vm --icount", a nanosecond is an instruction. */
static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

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

/* Returns whether the goal was met. */
static bool measure(bool shuffled)
{
	static const int counts[] = { 1000, 5000, 50000, MAX_FUNCTIONS, 0 };
	double first = 0;
	bool met = true;

	for (const int *n = counts; *n; n++) {
		double adding, removing, scaled;

		/* Lets RCU finish freeing, which would be charged to this row. */
		sleep(10);
		choose_order(*n, shuffled);
		adding = add_all(*n) / *n;
		removing = remove_all(*n) / *n;
		scaled = (adding + removing) / log(*n);
		first = first ?: scaled;
		printf("%-10s %7d %9.0f %12.0f %6.2f\n", shuffled ? "random" : "ascending", *n,
		       adding, removing, scaled / first);
		met &= scaled <= first;
	}
	return met;
}

int main(void)
{
	for (int i = 0; i < MAX_FUNCTIONS; i++) {
		code = slots[i];
		compile_repeat(1);
		tables[i] = table;
		tables[i].start += (intptr_t)&table - (intptr_t)&tables[i];
	}

	printf("%-10s %7s %9s %12s %6s\n", "order", "n", "each add", "each remove", "ratio");
	return measure(false) + measure(true) != 2;
}
