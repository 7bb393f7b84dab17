// SPDX-License-Identifier: GPL-2.0
/* One function for each shape of frame that a compiler makes. */
#include <alloca.h>
#include <stdalign.h>
#include <stdnoreturn.h>

#include "step_prog.h"

#define __frame		__attribute__((__noipa__))

static __frame long step_leaf(long n)
{
	return n * 3 + 1;
}

static __frame long step_use(char *buffer)
{
	buffer[0] = 1;
	return step_leaf(buffer[0]) + 1;
}

/* Uses every callee-saved register, so the frame pointer register holds a plain number. */
static __frame long step_many_registers(long n)
{
	long a = step_leaf(n), b = step_leaf(a), c = step_leaf(b);
	long d = step_leaf(c), e = step_leaf(d), f = step_leaf(e);

	return step_leaf(f) + a * b + c * d + e * f + n;
}

/* The offsets in this function's rows take two bytes. */
static __frame long step_big_frame(void)
{
	char buffer[1000];

	return step_use(buffer) + 1;
}

/* The offsets in this function's rows take four bytes. */
static __frame long step_huge_frame(void)
{
	char buffer[100000];

	return step_use(buffer) + 1;
}

/*
 * The next three functions find their CFA from the frame pointer, so a walk gets past them only
 * if it has restored that register from their callees' frames.
 */
static __frame long step_alloca(long n)
{
	return step_use(alloca(n)) + step_many_registers(n);
}

static __frame long step_variable_array(long n)
{
	char buffer[n];

	return step_use(buffer) + step_alloca(n);
}

static __frame long step_aligned(void)
{
	alignas(64) char buffer[64];

	return step_use(buffer) + 1;
}

/* gcc keeps the CFA in r10 at first, and then in the frame. */
static __frame long step_aligned_variable_array(long n)
{
	alignas(64) char aligned[64];
	char buffer[n];

	return step_use(aligned) + step_use(buffer);
}

static __frame long step_stack_arguments(long a, long b, long c, long d, long e, long f,
					 long g, long h)
{
	return step_leaf(a + b + c + d + e + f) + g + h;
}

static __frame long step_tail_call(long n)
{
	return step_leaf(step_leaf(n) + n);
}

/* One path needs no frame, and there is an epilogue in the middle. */
static __frame long step_early_return(long n)
{
	if (n < 1)
		return 0;
	if (step_leaf(n) > 5)
		return n;
	return step_leaf(n) ^ step_leaf(-n);
}

static __frame long step_recurse(long n)
{
	return n ? step_leaf(step_recurse(n - 1)) ^ n : 0;
}

static __frame long step_fibonacci(long n)
{
	return n < 2 ? n : step_fibonacci(n - 1) + step_fibonacci(n - 2);
}

[[gnu::cold]] static __frame long step_rare(long n)
{
	return n - 1;
}

/*
 * gcc moves the unlikely branch to step_split.cold.  That has its own FDE, and is entered with
 * this function's frame already set up.
 */
static __frame long step_split(long n)
{
	long sum = step_leaf(n);

	if (sum == 4)
		sum += step_rare(n) * step_rare(sum);
	return step_leaf(sum) + n;
}

static __frame long step_library(long n)
{
	/* The first call runs the part of its PLT entry that does lazy binding. */
	long sum = step_lib_call(step_tail_call, n);

	/* A function whose address is taken is called through .plt.got. */
	return sum + step_lib_call(step_lib_leaf, n) + step_lib_leaf(n);
}

/* The return address is past the end of the function. */
static __frame noreturn void step_last_call(long n)
{
	step_exit(step_leaf(n) - 1);
}

int main(void)
{
	long n;

	step_breakpoint();
	step_many_registers(1);
	step_big_frame();
	step_huge_frame();
	step_variable_array(100);
	step_aligned();
	step_aligned_variable_array(100);
	step_stack_arguments(1, 2, 3, 4, 5, 6, 7, 8);
	for (n = 0; n < 3; n++) {
		step_early_return(n);
		step_split(n);
	}
	step_recurse(12);
	step_fibonacci(5);
	step_library(1);
	step_handwritten(step_tail_call);
	step_last_call(0);
}
