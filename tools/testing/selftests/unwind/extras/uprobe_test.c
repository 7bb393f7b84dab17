// SPDX-License-Identifier: GPL-2.0
/* A walk sees through the breakpoints and the trampoline of uprobes and uretprobes. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>

#include "../../kselftest_harness.h"
#include "../core/frames.h"
#include "../expected.h"

/* Defined by the linker. */
extern char __ehdr_start[];

/* Samples go to @recorder, or nowhere if that is NULL. */
static int add_probe(struct recorder *recorder, void *fn, bool on_return, pid_t pid)
{
	struct perf_event_attr attr;

	attr_init(&attr, pmu_type("uprobe"), on_return);
	attr.uprobe_path = (__u64)"/proc/self/exe";
	attr.probe_offset = (char *)fn - __ehdr_start;
	if (recorder)
		return recorder_open(recorder, &attr, pid, -1);
	attr.sample_period = 0;
	return event_open(&attr, pid, -1) < 0 ? -EINVAL : 0;
}

static __u64 real_return;
static jmp_buf way_back;

/* Under a uretprobe, these functions cannot see their own return addresses. */
static __frame void probed_inner(bool jump)
{
	if (jump)
		longjmp(way_back, 1);
	leaf_pc = trigger();
}

static __frame void probed_tail(void)
{
	probed_inner(false);
}

static __frame void probed_outer(void)
{
	volatile char *array = __builtin_alloca(64);

	/* The longjmp() leaves the kernel waiting for a return that will never happen. */
	if (!setjmp(way_back))
		call_with_fp((void *)probed_inner, (void *)array);
	leaf();
	probed_tail();
	array[0] = 0;
}

static __frame void nothing(void)
{
	real_return = (__u64)__builtin_return_address(0);
}

static __frame void calls_probed(void (*fn)(void))
{
	enter();
	fn();
	no_tail_call();
}

TEST(uprobe_shows_the_caller)
{
#if HAS_FRAME_POINTERS
	void (*functions[])(void) = { nothing, framed };
#else
	void (*functions[])(void) = { nothing };
#endif
	int i;

	for (i = 0; i < ARRAY_SIZE(functions); i++) {
		calls_probed(nothing);
		ASSERT_EQ(0, add_probe(&rec, functions[i], false, 0));
		depth = 0;
		calls_probed(functions[i]);
		path[depth++] = real_return;

		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_TRUE(follows_path(1, (__u64)functions[i]));
		recorder_close(&rec);
	}
}

static struct expected_stack expected;

/* The kernel cannot emulate the instruction at label 1, and so steps a copy of it elsewhere. */
static __frame void stepped(void)
{
	void *word;

	expect_callers(&expected, 0);
	asm volatile(ASM_ADDRESS("1f") ASM_STORE("%[pc]") "1:" ASM_STEPPED
		     : [word] "=&r" (word), [pc] "=m" (expected.ips[0]) : : "cc");
}

TEST(uprobe_single_step)
{
	static struct history seen;

	stepped();
	ASSERT_EQ(0, add_probe(&rec, expected.ips[0], false, 0));

	stepped();
	ASSERT_EQ(0, history_read(&seen, &rec));
	ASSERT_EQ(1, seen.nr_samples);
	EXPECT_TRUE(is_whole(stack_of(&seen, 0), &expected));
}

TEST(uretprobe_is_in_the_caller)
{
	calls_probed(nothing);
	depth = 0;
	leaf_pc = real_return;
	ASSERT_EQ(0, add_probe(&rec, nothing, true, 0));
	calls_probed(nothing);

	ASSERT_NE(leaf_pc, real_return);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(1, leaf_pc));
}

TEST(uretprobe_on_a_signal_handler)
{
	const struct sigaction action = {
		.sa_sigaction = (void *)note_context,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};

	ASSERT_EQ(0, sigaction(SIGTRAP, &action, NULL));
	ASSERT_EQ(0, add_probe(&rec, note_context, true, 0));
	interrupted();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(1, 0));
}

/*
 * Timer samples of a loop that calls a probed function must all get past their first frame.
 * The loop spends nearly all its time handling the uprobe, so most samples land there.
 */
TEST(samples_under_a_hot_uprobe)
{
	const struct perf_event_header *header;
	struct perf_event_attr attr;
	int seen = 0;
	void *pc;

	ASSERT_EQ(0, add_probe(NULL, nothing, false, 0));
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = 1000000;
	attr.disabled = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));

	while (seen < 300) {
		/* Avoid the PLT and the C library, which may have no table. */
		syscall_at(&pc, SYS_ioctl, rec.fd, PERF_EVENT_IOC_ENABLE, 0, 0);
		for (int i = 0; i < 1000; i++)
			nothing();
		syscall_at(&pc, SYS_ioctl, rec.fd, PERF_EVENT_IOC_DISABLE, 0, 0);
		while ((header = recorder_next(&rec))) {
			if (parse_stack(header, &stack))
				continue;
			seen++;
			ASSERT_LT(1, stack.nr);
		}
	}
}

#if !HAS_LINK_REGISTER
/*
 * Both functions have a uretprobe.  The caller has no frame, so when the callee returns, the
 * stack pointer is what it was at the caller's entry.  The walk must not mistake the callee's
 * return for the caller's.
 */
TEST(uretprobe_under_a_frameless_caller)
{
	ASSERT_EQ(0, add_probe(NULL, call_frameless, true, 0));
	ASSERT_EQ(0, add_probe(&rec, nothing, true, 0));
	call_frameless(nothing);

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ((__u64)call_frameless_return, stack.ips[0]);
}
#endif

TEST(uretprobes_change_no_stack)
{
	static struct stack stacks[2][2];
	int i;

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	for (i = 0; i < 2; i++) {
		depth = 0;
		calls_probed(probed_outer);
		ASSERT_EQ(0, recorder_next_stack(&rec, &stacks[i][0]));
		ASSERT_EQ(0, recorder_next_stack(&rec, &stacks[i][1]));

		ASSERT_EQ(0, add_probe(NULL, probed_inner, true, 0));
		ASSERT_EQ(0, add_probe(NULL, probed_tail, true, 0));
		ASSERT_EQ(0, add_probe(NULL, probed_outer, true, 0));
		/*
		 * Stop the compiler from unrolling the loop: both rounds need the same call
		 * sites.
		 */
		asm volatile("" : "+r" (i));
	}

	for (i = 0; i < 2; i++) {
		ASSERT_LE(5, stacks[0][i].nr);
		ASSERT_EQ(stacks[0][i].nr, stacks[1][i].nr);
		EXPECT_EQ(0, memcmp(stacks[0][i].ips, stacks[1][i].ips,
				    stacks[0][i].nr * sizeof(__u64)));
	}
}

/* On other architectures, the uretprobe trampoline is a single breakpoint. */
#ifdef __x86_64__
TEST(each_step_of_the_trampoline_is_in_the_caller)
{
	struct regs regs;
	pid_t child = start_stepping(calls_probed, (long)nothing, NULL);
	int seen = 0;
	__u64 caller;

	ASSERT_LT(0, child);
	caller = path[0];
	calls_probed(nothing);
	depth = 1;
	ASSERT_EQ(0, add_probe(NULL, nothing, true, child));

	for (regs.word[REGS_PC] = 0; regs.word[REGS_PC] != caller;) {
		step(child, &regs);
		ASSERT_NE(0, regs.word[REGS_PC]);
		/* Only steps in the trampoline count, and it is mapped far above the program. */
		if (regs.word[REGS_PC] - (__u64)nothing + (1 << 20) < 2 << 20)
			continue;
		EXPECT_TRUE(follows_path(1, real_return));
		seen++;
	}
	EXPECT_LE(7, seen);
}
#endif

TEST_HARNESS_MAIN
