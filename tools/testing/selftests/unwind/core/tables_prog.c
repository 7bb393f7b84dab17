// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a byte, waits for one, causes a sample and writes the three frames
 * that the sample must have.  Needs no C library, so it can be an interpreter.
 */
#include "../common.h"

static unsigned long frames[3];

static void system_call(long nr, long first, void *buffer, long size)
{
	void *pc;

	syscall_at(&pc, nr, first, (long)buffer, size, 0);
}

static __frame void inner(void)
{
	frames[0] = trigger();
	frames[1] = (unsigned long)__builtin_return_address(0);
}

static __frame void outer(void)
{
	char byte = 0;

	system_call(SYS_write, 1, &byte, 1);
	system_call(SYS_read, 0, &byte, 1);
	inner();
	frames[2] = (unsigned long)__builtin_return_address(0);
}

int main(void)
{
	outer();
	system_call(SYS_write, 1, frames, sizeof(frames));
	system_call(SYS_exit_group, 0, 0, 0);
	return 1;
}
