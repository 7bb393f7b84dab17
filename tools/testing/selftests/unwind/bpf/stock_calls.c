// SPDX-License-Identifier: GPL-2.0
/*
 * The functions from which stock_subject.c builds its random stacks.  That program loads two
 * builds of this file as libraries, and only one of them has a table.
 */
#include <execinfo.h>
#include <stdlib.h>

#include "../common.h"
#include "stock_subject.h"

/* Puts a function on a page of its own, which can be evicted while the others run. */
#define __step	__attribute__((__noipa__, __aligned__(4096)))

static __step void direct(void)
{
	take_step();
	no_tail_call();
}

/* This function's frame holds a code address that is no return address. */
static __step void with_callback(step_t callback)
{
	volatile step_t kept = callback;

	kept();
	no_tail_call();
}

static __step void with_array(int size)
{
	volatile char array[size];

	array[0] = 1;
	take_step();
	array[0]++;
}

static __step void with_signal(step_t handler, bool on_other_stack)
{
	handle_trap(handler, on_other_stack);
	trap();
}

static void *fault_pc;
static char *page;

/* Compilers give a leaf no frame, so a frame-pointer walk skips its caller. */
static __step void fault_in_leaf(void)
{
	store_at(&fault_pc, page);
}

static void nothing(void)
{
}

static __step void fault_in_frame(void)
{
	store_at(&fault_pc, page);
	with_callback(nothing);
	no_tail_call();
}

static __step void look(void)
{
	void *ips[127];
	int nr = backtrace(ips, 127);

	ips[0] = fault_pc;
	page = report(ips, nr);
}

/*
 * Calls look(), which reports the expected stack, and then a function that faults.  Both calls
 * are made from one call site, so that they have the same callers.  They run on the stack whose
 * top is @top, or on the current stack if @top is NULL.
 */
static __step void finish(char *top)
{
	const step_t steps[] = { look, random() % 2 ? fault_in_leaf : fault_in_frame };
	static char harmless;

	page = &harmless;
	steps[1]();
	for (volatile int i = 0; i < 2; i++) {
		if (top)
			call_on_stack(steps[i], top);
		else
			steps[i]();
	}
}

__step void take_step(void)
{
	void (*volatile by_pointer)(step_t) = with_callback;

	switch (next_kind()) {
	case 'd':
		direct();
		break;
	case 'c':
		by_pointer(take_step);
		break;
	case 'a':
		with_array(1 + random() % 2000);
		break;
	case 'l':
		any_library()();
		break;
	case 'n':
		call_on_stack(take_step, any_stack(true));
		break;
	case 'f':
		call_on_stack(take_step, any_stack(false));
		break;
	case 's':
		with_signal(take_step, false);
		break;
	case 'o':
		with_signal(take_step, true);
		break;
#ifdef __aarch64__
	case 'x':
		with_signal(widen_frame, false);
		break;
#endif
	case 'N':
		finish(any_stack(true));
		break;
	default:
		finish(NULL);
	}
	no_tail_call();
}
