// SPDX-License-Identifier: GPL-2.0
/* A library with a checkpoint in each place where a library's code can run. */
#include <stdlib.h>

#include "checkpoint.h"

/* Two builds differ in this alone, so that one's table is wrong for the other. */
#ifndef NR_NUMBERS
#define NR_NUMBERS 32
#endif

static int compared;

static int compare(const void *a, const void *b)
{
	if (!compared++)
		checkpoint();
	return *(const int *)a - *(const int *)b;
}

/* The Makefile gives this section an executable segment of its own. */
#define __far __attribute__((section("far_text")))

static __whole __far void far_sort(int *numbers)
{
	qsort(numbers, NR_NUMBERS, sizeof(*numbers), compare);
	keep_frame();
}

static void fill(int *numbers)
{
	for (int i = 0; i < NR_NUMBERS; i++)
		numbers[i] = i * 7 % NR_NUMBERS;
}

static void (*plugin_resolver(void))(int *)
{
	checkpoint();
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
	checkpoint();
}

static __attribute__((destructor)) void plugin_destructor(void)
{
	checkpoint();
}

#ifdef UNRESOLVED
void nowhere(void);
void (*unresolved)(void) = nowhere;
#endif
