// SPDX-License-Identifier: GPL-2.0
/*
 * Under "perf sframe load", single-steps the code for which CFI is no judge: that of
 * the start files, which has none, and what runs under the lazy resolver.  The truth
 * is backtrace() at the start, plus the calls that have been seen to happen since.
 */
#include <err.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

#define MAX_FRAMES	64
#define MAX_INSN_SIZE	15

/* Return addresses, outermost first, and where the stepped calls have put theirs. */
static struct shadow {
	int	nr;
	__u64	ips[MAX_FRAMES];
	__u64	slots[MAX_FRAMES];
} *shadow;

static __frame void subject(void)
{
	void *ips[MAX_FRAMES];

	for (int i = backtrace(ips, MAX_FRAMES) - 1; i > 0; i--) {
		shadow->slots[shadow->nr] = -1;
		shadow->ips[shadow->nr++] = (__u64)ips[i];
	}
	ptrace(PTRACE_TRACEME, 0, 0, 0);

	/* strspn() is an IFUNC that has not been called yet. */
	asm volatile("int3; call _init; call *__init_array_start(%%rip);"
		     "call *__fini_array_start(%%rip); call _fini;"
		     "lea 1f(%%rip), %%rdi; mov %%rdi, %%rsi; call strspn@PLT;"
		     "mov $231, %%eax; xor %%edi, %%edi; syscall; 1: .byte 0" : : : "memory");
}

static void follow_call_or_return(pid_t pid, const struct user_regs_struct *was,
				  const struct user_regs_struct *now)
{
	__u64 top = ptrace(PTRACE_PEEKDATA, pid, now->rsp, 0);

	while (now->rsp > shadow->slots[shadow->nr - 1])
		shadow->nr--;
	if (now->rsp == was->rsp - 8 && top - was->rip <= MAX_INSN_SIZE && now->rip != top) {
		shadow->slots[shadow->nr] = now->rsp;
		shadow->ips[shadow->nr++] = top;
	}
}

static bool is_right(const struct stack *stack)
{
	for (int i = 0; i < shadow->nr && stack->nr == shadow->nr + 1; i++) {
		if (stack->ips[shadow->nr - i] != shadow->ips[i])
			return false;
	}
	return stack->nr == shadow->nr + 1 && stack->status == UNWIND_USER_END_OUTERMOST;
}

int main(void)
{
	struct user_regs_struct was, now;
	const struct perf_event_header *header;
	int status, right = 0, steps = 0;
	struct perf_event_attr attr;
	static struct recorder rec;
	static struct stack stack;
	pid_t pid;

	shadow = mmap(NULL, sizeof(*shadow), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	pid = fork();
	if (!pid)
		subject();

	/* Each stop is a context switch, whose stack is walked when the subject goes on. */
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	if (waitpid(pid, &status, 0) != pid || recorder_open(&rec, &attr, pid, -1))
		errx(1, "cannot record");
	ptrace(PTRACE_GETREGS, pid, 0, &was);

	for (; !ptrace(PTRACE_SINGLESTEP, pid, 0, 0); was = now) {
		bool found = false;

		if (waitpid(pid, &status, 0) != pid || ptrace(PTRACE_GETREGS, pid, 0, &now))
			break;
		while ((header = recorder_next(&rec))) {
			if (parse_stack(header, &stack) || stack.ips[0] != was.rip)
				continue;
			found = is_right(&stack);
			if (!found)
				print_stack("wrong", &stack);
		}
		/* The first stop came before the event was opened. */
		right += found || !steps;
		steps++;
		follow_call_or_return(pid, &was, &now);
	}

	printf("# %d of %d stacks are right\n", right, steps);
	return status || right != steps || steps < 300;
}
