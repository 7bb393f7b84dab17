// SPDX-License-Identifier: GPL-2.0
/* Never run.  The checks make stacks of the labels that start with "at_". */

#define __inlined	__attribute__((__always_inline__))
#define __frame		__attribute__((__noipa__))

static inline __inlined void tax(void)
{
	asm volatile("at_tax: nop");
}

static inline __inlined void total(void)
{
	tax();
}

static __frame void charge(void)
{
	total();
}

static inline __inlined void pay(void)
{
	charge();
}

static __frame __attribute__((__used__)) void restorer(void)
{
	asm volatile("at_sigreturn: mov $15, %rax; syscall");
}

int main(void)
{
	pay();
	asm volatile("at_return: nop");
	return 0;
}
