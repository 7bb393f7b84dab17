// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program that needs no 32-bit library.  It calls getppid() three calls
 * down, and then writes the stack that it had there to its standard output.
 */
#define NR_EXIT		1
#define NR_WRITE	4
#define NR_GETPPID	64

#define __frame		__attribute__((__noipa__))

static void *frames[4];

static __frame void inner(void)
{
	int nr = NR_GETPPID;

	asm volatile("int $0x80\n1:\tmovl $1b, %1" : "+a" (nr), "=m" (frames[0]));
	frames[1] = __builtin_return_address(0);
}

static __frame void middle(void)
{
	inner();
	frames[2] = __builtin_return_address(0);
}

__frame void outer(void)
{
	int nr = NR_WRITE;

	middle();
	frames[3] = __builtin_return_address(0);
	asm volatile("int $0x80" : "+a" (nr) : "b" (1), "c" (frames), "d" (sizeof(frames))
		     : "memory");
	asm volatile("int $0x80" : : "a" (NR_EXIT), "b" (0));
}

asm(".text\n.globl _start\n_start:\n\txor %ebp, %ebp\n\tcall outer\n\thlt");
