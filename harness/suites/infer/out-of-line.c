// SPDX-License-Identifier: GPL-2.0
/*
 * A slow path that inline assembly has put outside its function's CFI.  Taken for a routine of
 * its own, it would find a return address that departed() has left on the stack.
 */
#define __frame		__attribute__((__noipa__))
#define use(pointer)	({ asm volatile("" : : "r" (pointer) : "memory"); })

__frame void spin(void)
{
	for (long i = 0; i < 800000000; i++)
		use(i);
}

static __frame void leaf(void)
{
}

/* Whatever the sizes of the other frames, some level has its return address in the wrong place. */
static __frame void departed(int depth)
{
	if (depth)
		departed(depth - 1);
	else
		leaf();
	use(0);
}

static __frame void takes_slow_path(void)
{
	char locals[400];

	use(locals);
	asm volatile("jmp slow_path; 1:\n"
		     ".subsection 1\n"
		     "slow_path: lea -136(%%rsp), %%rsp; call spin; lea 136(%%rsp), %%rsp; jmp 1b\n"
		     ".previous" : : : "rax", "rcx", "rdx", "memory");
}

int main(void)
{
	departed(100);
	takes_slow_path();
	return 0;
}
