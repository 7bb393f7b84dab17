// SPDX-License-Identifier: GPL-2.0
/* The frames that the kernel must know of by itself, whatever tables there are. */
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <time.h>

#include "../../kselftest_harness.h"
#include "../session.h"

#define STACK_SIZE	(64 * 1024)
#define SA_RESTORER	0x04000000

/* From frames_ARCH.S */
void call_with_fp(void (*callee)(void), const void *fp);
void enter_fiber(void (*callee)(void), const void *fp);
void framed(void);
void call_frameless(void (*callee)(void));
void bare_restorer(void);
pid_t start_thread(void *stack);
extern char call_frameless_return[], call_with_fp_return[], fiber_exit[], start_thread_trigger[];
extern char framed_push[], framed_set[], framed_body[], framed_ret[];

static struct recorder rec;
static struct stack stack;

/* The return addresses of the live calls, as each function has found its own. */
static __u64 path[16];
static int depth;

#define enter()		(path[depth++] = (__u64)__builtin_return_address(0))

/* Whether the stack has @first, if not 0, and then all of the path. */
static bool follows_path(int skip, __u64 first)
{
	bool same = stack.nr >= skip + depth && (!first || stack.ips[0] == first);
	int i;

	for (i = 0; same && i < depth; i++)
		same = stack.ips[skip + i] == path[depth - 1 - i];
	if (!same)
		print_stack("the kernel's", &stack);
	return same;
}

static __u64 leaf_pc;

static __frame void leaf(void)
{
	enter();
	leaf_pc = trigger();
}

FIXTURE(signal) {};

FIXTURE_VARIANT(signal) {
	int	stack_side;	/* of the alternate stack, if not 0 */
	bool	bare;
};

FIXTURE_VARIANT_ADD(signal, same_stack) {};
FIXTURE_VARIANT_ADD(signal, stack_above) { .stack_side = 1 };
FIXTURE_VARIANT_ADD(signal, stack_below) { .stack_side = -1 };
FIXTURE_VARIANT_ADD(signal, misleading_rule) { .bare = true };

FIXTURE_SETUP(signal)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
}

FIXTURE_TEARDOWN(signal) {}

static __frame void interrupted(void)
{
	enter();
	trap();
}

static __frame void handler(int sig, siginfo_t *info, ucontext_t *context)
{
	path[depth++] = context_pc(context);
	enter();
	if (depth < 6)
		interrupted();
	else
		leaf();
	no_tail_call();
}

/* @above is a stack in the caller's frame. */
static int install(const FIXTURE_VARIANT(signal) *variant, void *fn, char *above)
{
	static char below[STACK_SIZE];
	stack_t alternate = { variant->stack_side > 0 ? above : below, 0, STACK_SIZE };
	struct sigaction action = {
		.sa_sigaction = fn,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};
	const long bare[4] = { (long)fn, action.sa_flags | SA_RESTORER, (long)bare_restorer };

	if (variant->stack_side && sigaltstack(&alternate, NULL))
		return -1;
	return variant->bare ? syscall(SYS_rt_sigaction, SIGTRAP, bare, NULL, 8) :
			       sigaction(SIGTRAP, &action, NULL);
}

TEST_F(signal, nested_handlers)
{
	char above[STACK_SIZE];

	ASSERT_EQ(0, install(variant, handler, above));
	interrupted();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(7, depth);
	EXPECT_TRUE(follows_path(1, leaf_pc));
}

static __frame void note_context(int sig, siginfo_t *info, ucontext_t *context)
{
	path[depth++] = context_pc(context);
}

TEST_F(signal, in_sigreturn)
{
	char above[STACK_SIZE];

	recorder_close(&rec);
	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_rt_sigreturn", 0, -1));
	ASSERT_EQ(0, install(variant, note_context, above));
	interrupted();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(1, 0));
}

/* Stops @child at its next instruction, and takes the stack of the one before. */
static bool step(pid_t child, struct regs *before)
{
	const struct perf_event_header *header;
	bool found = false;

	if (get_regs(child, before) || ptrace(PTRACE_SINGLESTEP, child, 0, 0) ||
	    waitpid(child, NULL, 0) != child)
		return false;
	/* Not by way of the samples: a child that is preempted often has some after its stack. */
	while (!found && (header = recorder_next(&rec)))
		found = !parse_stack(header, &stack) && stack.nr &&
			stack.ips[0] == before->word[REGS_PC];
	return found;
}

/* The child calls @fn, and is stopped at its first instruction.  Its caller is the path. */
static pid_t start_stepping(void *fn, long a, void *b)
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
	/* Short of the C library, which may have no table. */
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

TEST(vdso_has_a_table)
{
	void *vdso = dlopen(VDSO_NAME, RTLD_NOW | RTLD_NOLOAD);
	struct regs regs;
	struct timespec now;
	int steps, i;
	pid_t child;

	ASSERT_NE(NULL, vdso);
	/* Most other clocks are read again and again until no tick comes in between. */
	child = start_stepping(dlsym(vdso, VDSO_CLOCK_GETTIME), CLOCK_THREAD_CPUTIME_ID, &now);
	ASSERT_LT(0, child);

	for (steps = 0; step(child, &regs) && regs.word[REGS_PC] != path[0]; steps++) {
		for (i = 1; i < stack.nr && stack.ips[i] != path[0]; i++)
			ASSERT_GT(2 * 4096, stack.ips[i] - getauxval(AT_SYSINFO_EHDR));
		ASSERT_TRUE(follows_path(i, 0));
		ASSERT_FALSE(stack_guessed(&stack));
	}
	EXPECT_EQ(path[0], regs.word[REGS_PC]);
	EXPECT_LT(10, steps);
}

#if HAS_FRAME_POINTERS
TEST(guess_knows_prologue_and_return)
{
	const void *places[] = { framed, framed_push, framed_set, framed_body, framed_ret };
	pid_t child = start_stepping(framed, 0, NULL);
	struct regs regs;
	int i;

	ASSERT_LT(0, child);
	for (i = 0; i < ARRAY_SIZE(places); i++) {
		ASSERT_TRUE(step(child, &regs));
		EXPECT_TRUE(follows_path(1, (__u64)places[i]));
		EXPECT_TRUE(stack_guessed(&stack));
	}
}

TEST(guess_needs_a_call)
{
	const void *frame[2] = { NULL, __builtin_return_address(0) };
	long guessed = read_counter("guessed");

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	call_with_fp(leaf, frame);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ((__u64)frame[1], stack.ips[2]);
	EXPECT_LT(guessed, read_counter("guessed"));

	frame[1] = framed_ret;
	call_with_fp(leaf, frame);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(2, stack.nr);
	EXPECT_EQ((__u64)call_with_fp_return, stack.ips[1]);
	EXPECT_EQ(UNWIND_USER_END_NO_TABLE, stack.status);
}

TEST(no_guess_past_a_fibers_entry)
{
	const void *frame[2] = { NULL, __builtin_return_address(0) };

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	enter_fiber(leaf, frame);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(2, stack.nr);
	EXPECT_EQ((__u64)fiber_exit, stack.ips[1]);
	EXPECT_EQ(UNWIND_USER_END_NO_TABLE, stack_end(&stack));
}
#endif /* HAS_FRAME_POINTERS */

#ifdef __aarch64__
void call_without_table(int sig);
void call_tagged(void (*callee)(void));
void call_like_go(long nr);
void jumps_by_x17(void);
extern char call_like_go_trigger[], call_tagged_return[], jumps_by_x17_pop[];
void (*callee_without_table)(void) = leaf;

/* It comes straight after the signal trampoline. */
TEST(vdso_getrandom_is_no_sigreturn)
{
	void *fn = dlsym(dlopen(VDSO_NAME, RTLD_NOW | RTLD_NOLOAD), "__kernel_getrandom");
	struct regs regs;

	ASSERT_NE(NULL, fn);
	ASSERT_TRUE(step(start_stepping(fn, 0, NULL), &regs));
	EXPECT_TRUE(follows_path(1, (__u64)fn));
}

TEST(tail_call_is_no_plt)
{
	pid_t child = start_stepping(jumps_by_x17, 0, NULL);
	struct regs regs;

	ASSERT_LT(0, child);
	do {
		ASSERT_TRUE(step(child, &regs));
	} while (regs.word[REGS_PC] != (__u64)jumps_by_x17_pop);
	EXPECT_TRUE(follows_path(1, (__u64)jumps_by_x17_pop));
}

/* The stack pointer is not known there, so the signal's frame is found from the record. */
TEST(handler_without_table)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	signal(SIGTRAP, call_without_table);
	interrupted();

	/* leaf(), the handler, the trampoline, interrupted() and this */
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	ASSERT_LE(5, stack.nr);
	EXPECT_EQ(path[1], stack.ips[1]);
	EXPECT_EQ(path[0], stack.ips[4]);
}

/* A frame record does not tell its caller's stack pointer, so that needs a record too. */
static __frame __with_fp void above_go(void)
{
	enter();
	call_like_go(SYS_getppid);
	no_tail_call();
}

TEST(record_below_the_stack_pointer)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	/* The second walk is from the cache. */
	for (int i = 0; i < 2; i++) {
		depth = 0;
		above_go();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_TRUE(follows_path(2, (__u64)call_like_go_trigger));
	}
}

TEST(tags_are_dropped)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	enter();
	/* The second walk is from the cache. */
	for (int i = 0; i < 2; i++) {
		depth = 1;
		call_tagged(leaf);
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_EQ((__u64)call_tagged_return, stack.ips[1]);
		EXPECT_EQ(path[0], stack.ips[3]);
	}
}

/* As a malloc() that tags its memory would give to sigaltstack() */
TEST(stack_with_memory_tags)
{
	char *memory = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE | PROT_MTE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stack_t alternate = { memory + (5UL << 56), 0, STACK_SIZE };
	struct sigaction action = {
		.sa_sigaction = (void *)handler,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};

	if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0))
		SKIP(return, "no MTE");
	ASSERT_NE(MAP_FAILED, memory);
	for (char *at = alternate.ss_sp; at < (char *)alternate.ss_sp + STACK_SIZE; at += 16)
		asm volatile(".arch armv8.5-a+memtag; stg %0, [%0]" : : "r" (at) : "memory");
	ASSERT_EQ(0, sigaltstack(&alternate, NULL));
	ASSERT_EQ(0, sigaction(SIGTRAP, &action, NULL));
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));

	for (int i = 0; i < 2; i++) {
		depth = 0;
		interrupted();
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
		EXPECT_TRUE(follows_path(1, leaf_pc));
	}
}
#endif

#ifdef SAVES_IN_FP_REGISTERS
void call_kernel_from_fprs(long nr);
extern char call_kernel_from_fprs_pc[];

/* Its frame is found through r11. */
static __frame void above_fprs(long nr)
{
	volatile char *array = __builtin_alloca(nr);

	enter();
	call_kernel_from_fprs(nr);
	array[0] = 0;
}

TEST(fp_registers_are_live)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	above_fprs(SYS_getppid);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(2, (__u64)call_kernel_from_fprs_pc));
}

static void wake(int sig)
{
	trigger();
}

/* While the task sleeps the kernel has them, and then the frame of an old-style signal. */
TEST(fp_registers_are_saved)
{
	struct itimerval soon = { { .tv_usec = 50000 }, { .tv_usec = 50000 } };

	ASSERT_EQ(0, recorder_open_tracepoint(&rec, "syscalls/sys_enter_ppoll", 0, -1));
	signal(SIGALRM, wake);
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &soon, NULL));
	above_fprs(SYS_ppoll);
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(2, (__u64)call_kernel_from_fprs_pc));

	recorder_close(&rec);
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	depth = 0;
	above_fprs(SYS_ppoll);
	do {
		ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	} while (stack.ips[2] != (__u64)call_kernel_from_fprs_pc);
	EXPECT_TRUE(follows_path(4, 0));
}
#endif

/* The table there is for the parent, and would find a caller on the new stack. */
TEST(new_thread_has_no_caller)
{
	static void *memory[512] __attribute__((__aligned__(16)));
	struct perf_event_attr attr;
	int cpu = allowed_cpu(0);

	ASSERT_EQ(0, move_to_cpu(cpu));
	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.inherit = 1;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, cpu));

	memory[256] = __builtin_return_address(0);
	ASSERT_LT(0, start_thread(&memory[256]));
	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_EQ(1, stack.nr);
	EXPECT_EQ((__u64)start_thread_trigger, stack.ips[0]);
	EXPECT_EQ(UNWIND_USER_END_OUTERMOST, stack.status);
}

/* From the linker */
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

/* With a uretprobe, they cannot see their own return addresses. */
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

	/* This leaves the kernel with a return that will never happen. */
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
	static const FIXTURE_VARIANT(signal) plain;

	ASSERT_EQ(0, install(&plain, note_context, NULL));
	ASSERT_EQ(0, add_probe(&rec, note_context, true, 0));
	interrupted();

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(follows_path(1, 0));
}

/* Nearly all the time goes to the probe's two traps. */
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
		/* Not through the PLT and the C library, which may have no table. */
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
/* The callee returns with the stack pointer that the caller was entered with. */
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
		/* Both rounds must make their calls from the same places. */
		asm volatile("" : "+r" (i));
	}

	for (i = 0; i < 2; i++) {
		ASSERT_LE(5, stacks[0][i].nr);
		ASSERT_EQ(stacks[0][i].nr, stacks[1][i].nr);
		EXPECT_EQ(0, memcmp(stacks[0][i].ips, stacks[1][i].ips,
				    stacks[0][i].nr * sizeof(__u64)));
	}
}

/* Elsewhere it is one breakpoint. */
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
		/* It is mapped far above the program. */
		if (regs.word[REGS_PC] - (__u64)nothing + (1 << 20) < 2 << 20)
			continue;
		EXPECT_TRUE(follows_path(1, real_return));
		seen++;
	}
	EXPECT_LE(7, seen);
}
#endif

TEST_HARNESS_MAIN
