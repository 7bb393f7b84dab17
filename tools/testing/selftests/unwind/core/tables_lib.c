// SPDX-License-Identifier: GPL-2.0
/* A library of one function, which tables_test loads, maps and corrupts. */
#include "../arch.h"
#include "tables.h"

/* Tells @callback the return address that a walk must find. */
void tables_call(void (*callback)(void *))
{
	char frame[FRAME_SIZE];
#ifdef FRAME_POINTER
	void *fp = __builtin_frame_address(0);
#else
	/* Without the table, the walk must have nothing to guess from. */
	register void *fp asm(REG_FP) = 0;
#endif

	asm volatile("" : : "r" (frame), "r" (fp));
	callback(__builtin_return_address(0));
	asm volatile("" : : "r" (frame), "r" (fp));
}
