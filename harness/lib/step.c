// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: step [--skip-loader] PROGRAM ARGUMENT...
 *
 * Single-steps a program to its exit, from the loader's first instruction or else from
 * its own.  The kernel's stack at each step has two judges: libdw, as
 * far as the code has CFI, and the calls and signals that have been seen to happen.
 *
 * For each stack that is incomplete or wrong, prints the outermost frame that is right and the
 * function of the program that ran last.
 *
 * The last line has the steps, the whole stacks, the incomplete ones, the wrong ones, those
 * that a guess has misled, and how many of the whole ones libdw could confirm in full.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach.h"
#include "common.h"

#define MAX_FRAMES	128
#define MIN_CALL_SIZE	2
#define MAX_INSN_SIZE	15
#define SYSCALL_INSN	0x050f
#define MAX_SHOWN	3

struct frames {
	int	nr;
	__u64	ips[MAX_FRAMES];
	bool	whole;
};

static pid_t pid;
static Dwfl *dwfl;
static struct recorder rec;

/*
 * The shadow stack: the return addresses of the calls seen so far, outermost first, and the slot
 * that holds each.  A signal handler may change the saved pc, so a signal's entry has no slot,
 * and holds the address of the saved pc.
 */
static struct {
	int	nr;
	__u64	ips[MAX_FRAMES];
	__u64	slots[MAX_FRAMES];
} shadow;

static long peek(__u64 addr)
{
	return ptrace(PTRACE_PEEKDATA, pid, addr, 0);
}

static void push(__u64 ip, __u64 slot)
{
	if (shadow.nr == MAX_FRAMES - 1)
		errx(1, "the stack is too deep");
	shadow.ips[shadow.nr] = ip;
	shadow.slots[shadow.nr++] = slot;
}

#define PC(regs)	((regs)->word[REGS_PC])
#define SP(regs)	((regs)->word[REGS_SP])
#define SAVED_PC	((__u64)&context_pc((ucontext_t *)NULL))

#if HAS_LINK_REGISTER
static bool is_call(__u64 pc)
{
	__u64 code = peek(pc);

#ifdef __aarch64__
	return (code & 0xfc000000) == 0x94000000 || (code & 0xfffffc1f) == 0xd63f0000;
#else
	return code >> 48 == 0xc0e5 || code >> 52 == 0x0de;
#endif
}

/*
 * Finds the interrupted pc in the signal frame, at a handler's first instruction.  The third
 * argument is of no use, because a handler without SA_SIGINFO has none.
 */
static __u64 find_saved_pc(const struct regs *regs)
{
#ifdef __aarch64__
	return SP(regs) + sizeof(siginfo_t) + SAVED_PC;
#else
	/*
	 * A signal frame without siginfo has the register save area, a struct sigcontext and the
	 * PSW's mask before the pc.
	 */
	if ((__u64)peek(regs->word[REGS_LINK]) >> 48 == (0x0a00 | SYS_sigreturn))
		return SP(regs) + 160 + 16 + 8;
	return regs->word[REGS_THIRD] + SAVED_PC;
#endif
}

#define ON_S390X	(SFRAME_ABI == 4)

/* On s390x, QEMU makes no stop between a direct or conditional branch and its target. */
static bool has_called(const struct regs *was, const struct regs *now)
{
#if ON_S390X
	__u64 link = now->word[REGS_LINK], first = (__u64)peek(PC(was)) >> 56;

	if ((first == 0xa7 || first == 0xc0 || first == 0xec) && link != was->word[REGS_LINK] &&
	    link != shadow.ips[shadow.nr ? shadow.nr - 1 : 0] &&
	    (is_call(link - 6) || is_call(link - 2)))
		return true;
#endif
	return is_call(PC(was));
}

static bool has_returned(const struct regs *was, const struct regs *now, int top)
{
#if ON_S390X
	/* bcr MASK, %r14 */
	if (((__u64)peek(PC(was)) >> 48 & 0xff0f) == 0x070e && PC(now) != PC(was) + 2 &&
	    was->word[REGS_LINK] == shadow.ips[top])
		return true;
#endif
	return PC(now) == shadow.ips[top] && SP(now) == shadow.slots[top];
}

/* The return address is in a register here, so the stack pointer at the call serves as its slot. */
static void follow(const struct regs *was, const struct regs *now, bool in_handler)
{
	int top = shadow.nr - 1;

	if (in_handler) {
		push(find_saved_pc(now), 0);
		push(now->word[REGS_LINK], SP(now));
	} else if (top >= 0 && !shadow.slots[top]) {
		shadow.nr -= PC(now) == peek(shadow.ips[top]);
	} else if (has_called(was, now)) {
		push(now->word[REGS_LINK], SP(was));
	} else if (top >= 0 && has_returned(was, now, top)) {
		shadow.nr--;
	} else if (top >= 0 && SP(now) > shadow.slots[top] && PC(now) - PC(was) > 6) {
		/* A jump out of several frames */
		while (shadow.nr && shadow.slots[shadow.nr - 1] &&
		       SP(now) >= shadow.slots[shadow.nr - 1])
			shadow.nr--;
	}
}
#else
#define REGS_RAX	10

static void follow(const struct regs *was, const struct regs *now, bool in_handler)
{
	if (in_handler) {
		push(now->word[REGS_THIRD] + SAVED_PC, 0);
		push(peek(SP(now)), SP(now));
	} else if (was->word[REGS_RAX] == SYS_rt_sigreturn &&
		   (__u16)peek(PC(was)) == SYSCALL_INSN) {
		shadow.nr--;
	} else if (SP(now) == SP(was) - 8 && PC(now) != peek(SP(now)) &&
		   peek(SP(now)) - PC(was) - MIN_CALL_SIZE <= MAX_INSN_SIZE - MIN_CALL_SIZE) {
		push(peek(SP(now)), SP(now));
	} else if (PC(now) - PC(was) > MAX_INSN_SIZE || peek(SP(was)) == PC(now) ||
		   SP(now) > SP(was) + 8) {
		/*
		 * Drop the frames that a return or a longjmp() has left.  vfork() pops its return
		 * address without returning, so its frame stays.
		 */
		while (shadow.nr && shadow.slots[shadow.nr - 1] &&
		       SP(now) > shadow.slots[shadow.nr - 1])
			shadow.nr--;
	}
}
#endif

static void ask_shadow(__u64 pc, struct frames *frames)
{
	*frames = (struct frames) { .nr = 1, .ips = { pc }, .whole = true };
	for (int i = shadow.nr; i--;)
		frames->ips[frames->nr++] = shadow.slots[i] ? shadow.ips[i] : peek(shadow.ips[i]);
}

/* Past code that has no CFI, libdw only guesses. */
static int add_frame(Dwfl_Frame *state, void *arg)
{
	struct frames *frames = arg;
	Dwarf_Frame *frame = NULL;
	Dwarf_Addr pc, bias;
	Dwfl_Module *module;
	Dwarf_CFI *cfi;
	bool exact;

	if (frames->nr == MAX_FRAMES || !dwfl_frame_pc(state, &pc, &exact))
		return DWARF_CB_ABORT;
	frames->ips[frames->nr++] = pc;

	module = dwfl_addrmodule(dwfl, pc - !exact);
	cfi = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	if (!cfi || dwarf_cfi_addrframe(cfi, pc - !exact - bias, &frame))
		return DWARF_CB_ABORT;
	free(frame);
	return DWARF_CB_OK;
}

static void ask_libdw(struct frames *frames)
{
	frames->nr = 0;
	frames->whole = !dwfl_getthread_frames(dwfl, pid, add_frame, frames);
}

static int no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word crc, char **path)
{
	return -1;
}

static void find_modules(void)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = no_debuginfo,
	};

	dwfl_end(dwfl);
	dwfl = dwfl_begin(&callbacks);
	if (dwfl_linux_proc_report(dwfl, pid) || dwfl_report_end(dwfl, NULL, NULL) ||
	    attach_libdw(dwfl, pid))
		errx(1, "libdw: %s", dwfl_errmsg(-1));
}

static bool agree(const struct stack *stack, const struct frames *frames)
{
	int nr = stack->nr < frames->nr ? stack->nr : frames->nr;

	if (memcmp(stack->ips, frames->ips, nr * sizeof(__u64)))
		return false;
	if (frames->whole && stack->nr > frames->nr)
		return false;
	return stack_end(stack) != UNWIND_USER_END_OUTERMOST || stack->nr >= frames->nr;
}

/* Whether the frames from @first on are the outermost of @frames. */
static bool ends_like(const struct stack *stack, int first, const struct frames *frames)
{
	int nr = stack->nr - first;

	return nr >= 0 && nr <= frames->nr &&
	       !memcmp(stack->ips + first, frames->ips + frames->nr - nr, nr * sizeof(__u64));
}

static void show(const char *title, const __u64 *ips, int nr)
{
	printf("#   %s:", title);
	for (int i = 0; i < nr && i < 8; i++) {
		Dwfl_Module *module = dwfl_addrmodule(dwfl, ips[i]);
		const char *name = "?";
		Dwarf_Addr start = 0;

		if (module)
			name = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
		printf(" %s+%llx", basename(name), ips[i] - start);
	}
	printf(" (%d)\n", nr);
}

static long steps, whole, incomplete, wrong, misled, confirmed;

static const char *file_of(Dwfl_Module *module)
{
	return dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) ?: "?";
}

/* Prints "FILE:FUNCTION".  A PLT entry or a stripped function has "?" for its name. */
static void show_place(__u64 ip)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, ip);

	printf(" %s:%s", basename(file_of(module)), dwfl_module_addrname(module, ip) ?: "?");
}

/* The latest pc in a named function of the program itself */
static __u64 last_own_pc;

static void note_own_pc(__u64 pc)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, pc);
	const char *file = file_of(module), *name = dwfl_module_addrname(module, pc);

	/* On arm64, a PLT has the mapping symbol "$x". */
	if (file[0] == '/' && !strstr(basename(file), ".so") && name && name[0] != '$')
		last_own_pc = pc;
}

/* Prints the line by which step-all decides whether a stack that is not whole has a reason. */
static void show_flaw(const char *flaw, const struct stack *stack, const struct frames *seen)
{
	int last = 0;

	while (last + 1 < stack->nr && last + 1 < seen->nr &&
	       stack->ips[last + 1] == seen->ips[last + 1])
		last++;
	printf("%s at", flaw);
	show_place(stack->ips[last] - !!last);
	printf(" after");
	show_place(last_own_pc);
	printf("\n");
}

/*
 * Compares the kernel's stack with both judges.  In longjmp() and similar functions, the CFI
 * describes the destination's frames before the jump is made, so libdw alone can decide.
 */
static void judge(const struct stack *stack, const struct frames *seen, const struct frames *libdw)
{
	bool right = agree(stack, libdw) && (libdw->whole || agree(stack, seen));
	bool ends = stack_end(stack) == UNWIND_USER_END_OUTERMOST;

	/* CFI can be wrong where the rule that we found in the code is not. */
	right |= ends && agree(stack, seen);
	right |= ends && libdw->nr > 1 && agree(stack, libdw) && ends_like(stack, libdw->nr, seen);
	steps++;
	wrong += !right && !stack_guessed(stack);
	misled += !right && stack_guessed(stack);
	whole += right && ends && !stack_guessed(stack);
	incomplete += right && !ends;
	confirmed += ends && agree(stack, libdw) && stack->nr == libdw->nr;

	note_own_pc(seen->ips[0]);
	if (!right)
		show_flaw(stack_guessed(stack) ? "misled" : "wrong", stack, seen);
	else if (!ends)
		show_flaw("incomplete", stack, seen);

	if (right ? !ends && incomplete <= MAX_SHOWN : wrong + misled <= MAX_SHOWN) {
		printf("# %s, status %#llx\n", right ? "incomplete" : "wrong", stack->status);
		show("kernel", stack->ips, stack->nr);
		if (!right) {
			show("libdw", libdw->ips, libdw->nr);
			show("seen", seen->ips, seen->nr);
		}
	}
}

static int resume(int request, int sig)
{
	int status;

	if (ptrace(request, pid, 0, sig) || waitpid(pid, &status, 0) != pid)
		err(1, "ptrace");
	return status;
}

static __u64 find_entry(void)
{
	Elf64_auxv_t pair;
	char path[64];
	FILE *auxv;

	sprintf(path, "/proc/%d/auxv", pid);
	auxv = fopen(path, "r");
	while (auxv && fread(&pair, sizeof(pair), 1, auxv) == 1) {
		if (pair.a_type == AT_ENTRY)
			return pair.a_un.a_val;
	}
	err(1, "%s", path);
}

static void skip_loader(void)
{
	__u64 addr = find_entry();
	static const unsigned char breakpoint[] = BREAKPOINT;
	long code = peek(addr), patched = code;
	struct regs regs;

	memcpy(&patched, breakpoint, sizeof(breakpoint));
	ptrace(PTRACE_POKETEXT, pid, addr, patched);
	if (resume(PTRACE_CONT, 0) != W_STOPCODE(SIGTRAP))
		errx(1, "the program never started");
	ptrace(PTRACE_POKETEXT, pid, addr, code);
	get_regs(pid, &regs);
	PC(&regs) = addr;
	set_regs(pid, &regs);

	find_modules();
	while (recorder_next(&rec))
		;
}

/* Each stop is a context switch, whose stack is walked when the program goes on. */
static void start(char **argv)
{
	struct perf_event_attr attr;
	cpu_set_t cpus;

	/* The two processes take turns, which is quickest on one CPU. */
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);

	pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		execve(argv[0], argv, NULL);
		err(127, "%s", argv[0]);
	}
	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	attr.exclude_callchain_kernel = 1;
	if (waitpid(pid, NULL, 0) != pid || recorder_open(&rec, &attr, pid, -1) ||
	    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL) ||
	    resume(PTRACE_CONT, 0) != W_STOPCODE(SIGTRAP))
		errx(1, "cannot run %s", argv[0]);
	find_modules();
}

/* Finds the stack for @pc.  Preemption can add records for the pc before or after the step. */
static bool find_stack(__u64 pc, struct stack *stack)
{
	const struct perf_event_header *header;
	bool found = false;

	while ((header = recorder_next(&rec))) {
		if (!found && !parse_stack(header, stack))
			found = stack->nr && stack->ips[0] == pc;
	}
	return found;
}

static bool may_have_mapped_code(const struct regs *was, const struct regs *now)
{
#if ON_S390X
	return (__u64)peek(PC(was)) >> 48 == (0x0a00 | SYS_mmap);
#else
	return now->word[REGS_SYSCALL] == SYS_mmap && now->word[REGS_THIRD] & PROT_EXEC &&
	       (!HAS_LINK_REGISTER || (__u32)peek(PC(was)) == 0xd4000001);
#endif
}

int main(int argc, char **argv)
{
	bool skip = argc > 2 && !strcmp(argv[1], "--skip-loader");
	struct regs was, now;
	struct frames seen, libdw;
	static struct stack stack;
	int status, sig = 0;

	start(argv + 1 + skip);
	if (skip)
		skip_loader();

	get_regs(pid, &was);
	for (bool first = true;; first = false, was = now) {
		ask_shadow(PC(&was), &seen);
		ask_libdw(&libdw);
		status = resume(PTRACE_SINGLESTEP, sig);

		/*
		 * No stack is recorded if skip_loader() has moved the pc, or if a signal came at
		 * once.
		 */
		if (find_stack(PC(&was), &stack))
			judge(&stack, &seen, &libdw);
		else if ((!skip || !first) && status == W_STOPCODE(SIGTRAP))
			errx(1, "no stack at %llx, after %ld steps", PC(&was), steps);
		if (!WIFSTOPPED(status))
			break;

		get_regs(pid, &now);
		follow(&was, &now, sig);
		sig = WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGCHLD ? 0 :
										   WSTOPSIG(status);
		if (may_have_mapped_code(&was, &now))
			find_modules();
	}

	printf("%ld %ld %ld %ld %ld %ld\n", steps, whole, incomplete, wrong, misled, confirmed);
	return status;
}
