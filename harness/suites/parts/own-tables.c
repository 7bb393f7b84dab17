// SPDX-License-Identifier: GPL-2.0
/* A program with no C library, so that its own SFrame table covers all of its stack. */
#include <linux/unistd.h>

#define FRAME	__attribute__((__noipa__))

static FRAME void inner(void)
{
	for (long i = 0; i < 2000000000; i++)
		asm volatile("");
}

static FRAME void middle(int depth)
{
	char locals[200];

	asm volatile("" : : "r" (locals) : "memory");
	if (depth)
		middle(depth - 1);
	else
		inner();
}

FRAME void outer(void)
{
	middle(2);
	asm volatile("syscall" : : "a" (__NR_exit), "D" (0));
}

asm(".globl _start; .type _start, @function\n"
	"_start: xor %ebp, %ebp; call outer; hlt\n"
	".size _start, . - _start");
