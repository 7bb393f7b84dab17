// SPDX-License-Identifier: GPL-2.0
/* See frames.h. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frames.h"

struct recorder rec;
struct stack stack;
__u64 path[16], leaf_pc;
int depth;

bool follows_path(int skip, __u64 first)
{
	bool same = stack.nr >= skip + depth && (!first || stack.ips[0] == first);
	int i;

	for (i = 0; same && i < depth; i++)
		same = stack.ips[skip + i] == path[depth - 1 - i];
	if (!same)
		print_stack("the kernel's", &stack);
	return same;
}

__frame void leaf(void)
{
	enter();
	leaf_pc = trigger();
}

__frame void interrupted(void)
{
	enter();
	trap();
}

__frame void handler(int sig, siginfo_t *info, ucontext_t *context)
{
	path[depth++] = context_pc(context);
	enter();
	if (depth < 6)
		interrupted();
	else
		leaf();
	no_tail_call();
}

__frame void note_context(int sig, siginfo_t *info, ucontext_t *context)
{
	path[depth++] = context_pc(context);
}

bool step(pid_t child, struct regs *before)
{
	const struct perf_event_header *header;
	bool found = false;

	if (get_regs(child, before) || ptrace(PTRACE_SINGLESTEP, child, 0, 0) ||
	    waitpid(child, NULL, 0) != child)
		return false;
	/* Ignore the samples: a child that is often preempted has some after its stack. */
	while (!found && (header = recorder_next(&rec)))
		found = !parse_stack(header, &stack) && stack.nr &&
			stack.ips[0] == before->word[REGS_PC];
	return found;
}

pid_t start_stepping(void *fn, long a, void *b)
{
	struct regs regs = {};
	struct perf_event_attr attr;
	pid_t child = fork();

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		trap();
		((void (*)(long, void *))fn)(a, b);
		_exit(0);
	}

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	/* Stop short of the C library, which may have no table. */
	attr.sample_max_stack = 4;
	if (waitpid(child, NULL, 0) != child || recorder_open(&rec, &attr, child, -1) ||
	    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL))
		return -1;
	while (regs.word[REGS_PC] != (__u64)fn) {
		if (ptrace(PTRACE_SINGLESTEP, child, 0, 0) || waitpid(child, NULL, 0) != child ||
		    get_regs(child, &regs))
			return -1;
	}
#if HAS_LINK_REGISTER
	path[depth++] = regs.word[REGS_LINK];
#else
	path[depth++] = ptrace(PTRACE_PEEKDATA, child, regs.word[REGS_SP], 0);
#endif
	return child;
}
