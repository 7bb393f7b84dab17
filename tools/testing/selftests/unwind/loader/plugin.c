// SPDX-License-Identifier: GPL-2.0
/* A library with a trigger() in each place where a library's code can run. */
#include <stdlib.h>

#include "../common.h"

/* The two builds differ only in this number, which makes each one's table wrong for the other. */
#ifndef NR_NUMBERS
#define NR_NUMBERS 32
#endif

static int compared;

static int compare(const void *a, const void *b)
{
	if (!compared++)
		trigger();
	return *(const int *)a - *(const int *)b;
}

/* The Makefile gives this section an executable segment of its own. */
#define __far __attribute__((section("far_text")))

static __frame __far void far_sort(int *numbers)
{
	qsort(numbers, NR_NUMBERS, sizeof(*numbers), compare);
	no_tail_call();
}

static void fill(int *numbers)
{
	for (int i = 0; i < NR_NUMBERS; i++)
		numbers[i] = i * 7 % NR_NUMBERS;
}

static void (*plugin_resolver(void))(int *)
{
	trigger();
	return fill;
}

static void chosen_fill(int *numbers) __attribute__((ifunc("plugin_resolver")));

void plugin_sort(void)
{
	int numbers[NR_NUMBERS];

	chosen_fill(numbers);
	far_sort(numbers);
}

static __attribute__((constructor)) void plugin_constructor(void)
{
	trigger();
}

static __attribute__((destructor)) void plugin_destructor(void)
{
	trigger();
}

#ifdef UNRESOLVED
void nowhere(void);
void (*unresolved)(void) = nowhere;
#endif
