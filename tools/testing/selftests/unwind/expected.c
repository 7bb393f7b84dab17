// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "truth.h"

/* From the linker */
extern char __executable_start[], etext[];

struct call {
	struct truth	*truth;
	long		nr, a, b, c, d;
};

/* The first backtrace() loads a library, which no test should have to see. */
static void __attribute__((__constructor__)) load_unwinder(void)
{
	void *ip;

	backtrace(&ip, 1);
}

struct truth *truth_new(void)
{
	struct truth *truth = mmap(NULL, sizeof(*truth), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (truth == MAP_FAILED)
		abort();
	return truth;
}

void truth_trim(struct truth *truth, int first)
{
	int i;

	for (i = first; i < truth->nr; i++) {
		if (truth->ips[i] < (void *)__executable_start || truth->ips[i] > (void *)etext)
			truth->nr = i + 1;
	}
}

static __frame long make_call(const struct call *call)
{
	truth_take(call->truth, 0);
	return syscall_at(call->truth->ips, call->nr, call->a, call->b, call->c, call->d);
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

long truth_syscall(struct truth *truth, int depth, long nr, long a, long b, long c, long d)
{
	struct call call = { truth, nr, a, b, c, d };

	return descend(&call, depth);
}

static bool begins_with(const struct stack *stack, const struct truth *truth, int nr)
{
	int i;

	if (!stack || !nr || nr > stack->nr || nr > truth->nr)
		return false;
	for (i = 0; i < nr; i++) {
		if (stack->ips[i] != (unsigned long)truth->ips[i])
			return false;
	}
	return true;
}

static bool differs(const struct stack *stack, const struct truth *truth)
{
	int i;

	printf("# the truth: %d frames:", truth->nr);
	for (i = 0; i < truth->nr && i < 32; i++)
		printf(" %lx", (unsigned long)truth->ips[i]);
	printf(stack ? "\n" : "\n# the kernel gave no stack\n");
	fflush(stdout);
	if (stack)
		print_stack("the kernel's", stack);
	return false;
}

bool is_whole(const struct stack *stack, const struct truth *truth)
{
	return begins_with(stack, truth, truth->nr) || differs(stack, truth);
}

bool ends_after(const struct stack *stack, const struct truth *truth, int nr,
		enum unwind_user_end end)
{
	return (begins_with(stack, truth, nr) && stack->nr == nr && stack->status == end) ||
	       differs(stack, truth);
}
