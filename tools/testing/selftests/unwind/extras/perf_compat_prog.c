// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program that needs no 32-bit library.  It calls getppid() in the second of
 * two nested signal handlers, and then writes the stack that it had there to its
 * standard output.
 */
#define NR_EXIT		1
#define NR_WRITE	4
#define NR_GETPPID	64
#define NR_RT_SIGACTION	174

#define SIGILL		4
#define SIGTRAP		5
#define SA_SIGINFO	4

#define __frame		__attribute__((__noipa__))

static void *frames[8];

/*
 * Installs a handler with no restorer, so the vDSO's trampoline for that kind of handler is
 * used.
 */
static void handle(int sig, void (*handler)(void), int flags)
{
	const long action[5] = { (long)handler, flags };
	int nr = NR_RT_SIGACTION;

	asm volatile("int $0x80" : "+a" (nr) : "b" (sig), "c" (action), "d" (0), "S" (8)
		     : "memory");
}

static __frame void inner(void)
{
	int nr = NR_GETPPID;

	asm volatile("int $0x80\n1:\tmovl $1b, %1" : "+a" (nr), "=m" (frames[0]));
	frames[1] = __builtin_return_address(0);
}

static __frame void second_handler(void)
{
	int nr = NR_WRITE;

	inner();
	frames[2] = __builtin_return_address(0);
	asm volatile("int $0x80" : "+a" (nr) : "b" (1), "c" (frames), "d" (sizeof(frames))
		     : "memory");
	asm volatile("int $0x80" : : "a" (NR_EXIT), "b" (0));
}

static __frame void first_handler(void)
{
	frames[4] = __builtin_return_address(0);
	asm volatile("movl $1f, %0\n1:\tud2" : "=m" (frames[3]) : : "memory");
}

static __frame void middle(void)
{
	frames[6] = __builtin_return_address(0);
	asm volatile("movl $1f, %0\n\tint3\n1:\tnop" : "=m" (frames[5]) : : "memory");
}

__frame void outer(void)
{
	handle(SIGTRAP, first_handler, 0);
	handle(SIGILL, second_handler, SA_SIGINFO);
	frames[7] = __builtin_return_address(0);
	middle();
	asm volatile("hlt");
}

asm(".text\n.globl _start\n_start:\n\txor %ebp, %ebp\n\tcall outer\n\thlt");
