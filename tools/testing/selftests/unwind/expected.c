// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "expected.h"

/* Defined by the linker. */
extern char __executable_start[], etext[];

struct call {
	struct expected_stack	*expected;
	long		nr, a, b, c, d;
};

/* The first backtrace() loads libgcc, whose system calls no test should sample. */
static void __attribute__((__constructor__)) load_unwinder(void)
{
	void *ip;

	backtrace(&ip, 1);
}

struct expected_stack *expected_new(void)
{
	struct expected_stack *expected = mmap(NULL, sizeof(*expected), PROT_READ | PROT_WRITE,
					       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (expected == MAP_FAILED)
		abort();
	return expected;
}

void expected_trim(struct expected_stack *expected, int first)
{
	int i;

	for (i = first; i < expected->nr; i++) {
		if (expected->ips[i] < (void *)__executable_start ||
		    expected->ips[i] > (void *)etext)
			expected->nr = i + 1;
	}
}

static __frame long make_call(const struct call *call)
{
	expect_callers(call->expected, 0);
	return syscall_at(call->expected->ips, call->nr, call->a, call->b, call->c, call->d);
}

static __frame long descend(const struct call *call, int depth)
{
	long ret;

	/* With more than one call site, a skipped or repeated frame shows. */
	if (!depth)
		return make_call(call);
	if (depth % 3) {
		ret = descend(call, depth - 1);
		asm volatile(ASM_NOP);
	} else {
		ret = descend(call, depth - 1);
		no_tail_call();
	}
	return ret;
}

long deep_syscall(struct expected_stack *expected, int depth, long nr,
		  long a, long b, long c, long d)
{
	struct call call = { expected, nr, a, b, c, d };

	return descend(&call, depth);
}

static bool begins_with(const struct stack *stack, const struct expected_stack *expected, int nr)
{
	int i;

	if (!stack || !nr || nr > stack->nr || nr > expected->nr)
		return false;
	for (i = 0; i < nr; i++) {
		if (stack->ips[i] != (unsigned long)expected->ips[i])
			return false;
	}
	return true;
}

static bool differs(const struct stack *stack, const struct expected_stack *expected)
{
	int i;

	printf("# the expected stack: %d frames:", expected->nr);
	for (i = 0; i < expected->nr && i < 32; i++)
		printf(" %lx", (unsigned long)expected->ips[i]);
	printf(stack ? "\n" : "\n# the kernel gave no stack\n");
	fflush(stdout);
	if (stack)
		print_stack("the kernel's", stack);
	return false;
}

bool is_whole(const struct stack *stack, const struct expected_stack *expected)
{
	return begins_with(stack, expected, expected->nr) || differs(stack, expected);
}

bool ends_after(const struct stack *stack, const struct expected_stack *expected, int nr,
		enum unwind_user_end end)
{
	return (begins_with(stack, expected, nr) && stack->nr == nr && stack->status == end) ||
	       differs(stack, expected);
}
