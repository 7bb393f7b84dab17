// SPDX-License-Identifier: GPL-2.0
/*
 * Single-steps step_prog.  At each of its instructions, the stack that the
 * kernel finds with SFrame must be the one that libdw finds with DWARF.
 *
 * Each stop is a context switch, which is sampled.  The kernel walks the stack
 * when the program resumes, so the record is there by the following stop.
 */
#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <limits.h>
#include <sched.h>
#include <sys/ptrace.h>

#include "../../kselftest_harness.h"
#include "../attach.h"
#include "../common.h"

#define MAX_REGIONS	64
#define MAX_FRAMES	64
#define MIN_STEPS	700

/* The version and the flags that each release of binutils writes. */
#if BINUTILS <= 240
#define TABLE_VERSION	1
#elif BINUTILS <= 245
#define TABLE_VERSION	2
#else
#define TABLE_VERSION	3
#endif
#define TABLE_SORTED	0x1
#define TABLE_PCREL	0x4
#define TABLE_FLAGS	(TABLE_SORTED | (BINUTILS >= 245 ? TABLE_PCREL : 0))

/*
 * Code whose table is missing or wrong, up to some release of binutils.  A stack that passes
 * through such code must still be right as far as that frame.  If several entries apply to a
 * region, the last one counts.
 */
static const struct fault {
	const char *region;
	const char *build;	/* NULL for all */
	int last_binutils;
	const char *reason;
	unsigned int tail;	/* if not 0, only the region's last @tail bytes are bad */
	bool guessable;		/* the whole stack must be right, but may be marked as guessed */
} faults[] = {
#if defined(__x86_64__)
	{ "step_aligned_variable_array", NULL, INT_MAX,
	  "gcc's rule for rbp outlasts the frame, in .eh_frame too", 5 },
	{ "step_aligned_variable_array", NULL, 245, "as skips a CFA that is loaded from memory" },
	{ "step_cfa_in_register", NULL, 245, "as skips it, or takes the register for rsp" },
	{ "step_ra_in_register", NULL, 245, "as skips it, or ignores the register" },
	{ "step_fp_in_register", NULL, 245, "as skips it" },
	{ "step_outermost", NULL, 245, "as skips it, or writes an ordinary row" },
	{ "step_signal_frame", NULL, 245, "as drops the mark" },
	{ ".plt.got", NULL, INT_MAX, "ld writes no rows, or wrong ones", .guessable = true },
	{ ".plt", "ibt", 243, "ld puts the push where it is without IBT" },
#elif defined(__aarch64__)
	{ "step_cfa_in_register", NULL, INT_MAX, "as skips it, or takes the register for sp" },
	{ "step_ra_in_register", NULL, INT_MAX, "as skips it, or ignores the register" },
	{ "step_outermost", NULL, 245, "as skips it, or writes an ordinary row" },
	{ ".plt", NULL, INT_MAX, "ld writes no rows, and no CFI for libdw" },
#else
	{ ".plt", NULL, INT_MAX, "ld writes no rows, and no CFI for libdw" },
#endif
};

/* A function of the program, or a PLT. */
struct region {
	const char *name;
	__u64 start, size;
	const struct fault *fault;
	unsigned int steps;	/* stacks that matched, with the pc in here */
	unsigned int excused;	/* stacks that differed past a frame in here */
};

/* A stack from libdw, up to the first frame in the C library. */
struct expected {
	__u64 ips[MAX_FRAMES];
	unsigned int nr;
	bool outermost;		/* the stack ends before the C library */
	struct region *top;	/* NULL if the pc is not in the program */
	struct region *faulty;	/* the region of the first frame that faults[] lists */
	unsigned int nr_sure;	/* the frames up to and including the faulty one */
};

/* The program being stepped. */
struct tracee {
	pid_t pid;
	Dwfl *dwfl;
	struct recorder rec;
	struct stack stack;
	struct region regions[MAX_REGIONS];
	unsigned int nr_regions;
	const char *build;
	unsigned int nr_tables;
};

FIXTURE(step) {
	struct tracee tracee;
};

FIXTURE_VARIANT(step) {
	const char *build;	/* see step_test.mk */
	unsigned int nr_tables;
	const char *needs[4];	/* regions that only some builds have */
};

FIXTURE_VARIANT_ADD(step, pie) {
#ifdef __x86_64__
	"pie", 2, { ".plt", ".plt.got", "step_split.cold" }
#else
	"pie", 2, { ".plt" }
#endif
};

FIXTURE_VARIANT_ADD(step, no_pie) {
	"no_pie", 2, { ".plt" }
};

FIXTURE_VARIANT_ADD(step, static) {
	"static", 1
};

FIXTURE_VARIANT_ADD(step, unoptimized) {
	"unoptimized", 2, { ".plt" }
};

FIXTURE_VARIANT_ADD(step, frame_pointer) {
	"frame_pointer", 2, { ".plt" }
};

#if defined(__x86_64__)
FIXTURE_VARIANT_ADD(step, ibt) {
	"ibt", 2, { ".plt", ".plt.sec" }
};
#elif defined(__aarch64__)
FIXTURE_VARIANT_ADD(step, protected) {
	"protected", 2, { ".plt" }
};

FIXTURE_VARIANT_ADD(step, signed_leaves) {
	"signed_leaves", 2, { ".plt" }
};
#else
FIXTURE_VARIANT_ADD(step, back_chain) {
	"back_chain", 2, { ".plt" }
};
#endif

static bool starts_with(const char *string, const char *prefix)
{
	return string && !strncmp(string, prefix, strlen(prefix));
}

static void add_region(struct tracee *tracee, const char *name, __u64 start, __u64 size)
{
	struct region region = { .name = name, .start = start, .size = size };
	const struct fault *fault;

	for (fault = faults; fault < faults + ARRAY_SIZE(faults); fault++) {
		if (!strcmp(fault->region, name) && fault->last_binutils >= BINUTILS &&
		    (!fault->build || !strcmp(fault->build, tracee->build)))
			region.fault = fault;
	}
	if (tracee->nr_regions == MAX_REGIONS)
		abort();
	tracee->regions[tracee->nr_regions++] = region;
}

static bool has_expected_table(Elf *elf)
{
	const unsigned char *file = (void *)elf_rawfile(elf, NULL);
	GElf_Phdr phdr;
	int i;

	for (i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		const unsigned char *header = file + phdr.p_offset;

		if (phdr.p_type != PT_GNU_SFRAME)
			continue;
		if (header[2] == TABLE_VERSION && header[3] == TABLE_FLAGS)
			return true;
		ksft_print_msg("a table has version %d and flags %#x\n", header[2], header[3]);
	}
	return false;
}

static int add_module(Dwfl_Module *module, void **unused, const char *path, Dwarf_Addr base,
		      void *arg)
{
	struct tracee *tracee = arg;
	Elf_Scn *section = NULL;
	GElf_Addr bias, addr;
	const char *name;
	GElf_Shdr shdr;
	size_t strings;
	GElf_Sym sym;
	Elf *elf;
	int i;

	if (!starts_with(basename(path), "step_"))
		return DWARF_CB_OK;
	elf = dwfl_module_getelf(module, &bias);
	if (!elf || elf_getshdrstrndx(elf, &strings))
		return DWARF_CB_ABORT;
	tracee->nr_tables += has_expected_table(elf);

	for (i = 0; i < dwfl_module_getsymtab(module); i++) {
		name = dwfl_module_getsym_info(module, i, &sym, &addr, NULL, NULL, NULL);
		if (name && GELF_ST_TYPE(sym.st_info) == STT_FUNC && sym.st_size &&
		    (starts_with(name, "step_") || !strcmp(name, "main")))
			add_region(tracee, name, addr, sym.st_size);
	}
	while ((section = elf_nextscn(elf, section))) {
		name = elf_strptr(elf, strings, gelf_getshdr(section, &shdr)->sh_name);
		if (starts_with(name, ".plt"))
			add_region(tracee, name, shdr.sh_addr + bias, shdr.sh_size);
	}
	return DWARF_CB_OK;
}

static struct region *find_region(struct tracee *tracee, __u64 addr)
{
	struct region *region;

	for (region = tracee->regions; region < tracee->regions + tracee->nr_regions; region++) {
		if (addr - region->start < region->size)
			return region;
	}
	return NULL;
}

static bool is_faulty(const struct region *region, __u64 pc)
{
	const struct fault *fault = region->fault;

	return fault && (!fault->tail || pc >= region->start + region->size - fault->tail);
}

struct unwinding {
	struct tracee *tracee;
	struct expected *expected;
};

static int add_frame(Dwfl_Frame *frame, void *arg)
{
	struct unwinding *unwinding = arg;
	struct expected *expected = unwinding->expected;
	struct region *region;
	Dwarf_Addr pc;

	if (expected->nr == MAX_FRAMES || !dwfl_frame_pc(frame, &pc, NULL))
		return -1;
	region = find_region(unwinding->tracee, expected->nr ? pc - 1 : pc);
	if (!expected->nr)
		expected->top = region;
	expected->ips[expected->nr++] = pc;
	if (!region)
		return DWARF_CB_ABORT;

	if (!expected->faulty && is_faulty(region, pc)) {
		expected->faulty = region;
		expected->nr_sure = expected->nr;
	}
	return DWARF_CB_OK;
}

static bool ask_libdw(struct tracee *tracee, struct expected *expected)
{
	struct unwinding unwinding = { tracee, expected };
	int ret;

	*expected = (struct expected) {};
	ret = dwfl_getthread_frames(tracee->dwfl, tracee->pid, add_frame, &unwinding);
	expected->outermost = !ret;
	return ret >= 0 || expected->faulty;
}

static bool same_frames(const struct stack *stack, const struct expected *expected,
			unsigned int nr)
{
	return stack->nr >= nr && !memcmp(stack->ips, expected->ips, nr * sizeof(__u64));
}

static bool same_stack(const struct stack *stack, const struct expected *expected)
{
	if (!same_frames(stack, expected, expected->nr))
		return false;
	if (expected->outermost)
		return stack->nr == expected->nr && stack->status == UNWIND_USER_END_OUTERMOST;

	/* Only a C library with tables or frame pointers lets the walk go on. */
	return stack->nr > expected->nr || stack->status == UNWIND_USER_END_NO_TABLE;
}

static bool acceptable(const struct stack *stack, const struct expected *expected)
{
	if (!expected->top)
		return expected->nr && same_frames(stack, expected, 1);
	return same_stack(stack, expected) ||
	       (expected->faulty &&
		same_frames(stack, expected,
			    expected->faulty->fault->guessable ? expected->nr : expected->nr_sure));
}

/*
 * On s390x, QEMU runs a branch and the instruction at its target in one single step, and a
 * sample can fall between the two.  Returns whether @stack could be such a sample.  @after is
 * the stack at the end of the step.  Either @stack has the same callers as @after, or the
 * second instruction is a return and @stack has one more frame on top of @after.
 */
static bool is_midway(const struct stack *stack, const struct expected *after)
{
	struct expected stays = *after, returns = *after;

	if (!STEP_PASSES_TARGET || !stack->nr || after->nr == MAX_FRAMES)
		return false;

	stays.ips[0] = stack->ips[0];
	returns.ips[0] = stack->ips[0];
	memcpy(returns.ips + 1, after->ips, returns.nr++ * sizeof(__u64));
	return acceptable(stack, &stays) || acceptable(stack, &returns);
}

static void print_difference(const struct stack *stack, const struct expected *expected)
{
	unsigned int i;

	printf("# libdw, at %s+%#llx:", expected->top->name,
	       expected->ips[0] - expected->top->start);
	for (i = 0; i < expected->nr; i++)
		printf(" %llx", expected->ips[i]);
	printf("\n");
	print_stack("kernel", stack);
}

/* Checks the records of one step.  Preemption adds records for the state before or after. */
static bool check_step(struct tracee *tracee, const struct expected *before,
		       const struct expected *after)
{
	const struct perf_event_header *header;
	struct stack *stack = &tracee->stack;
	bool found = false, same = false;

	while ((header = recorder_next(&tracee->rec))) {
		if (!before->top || parse_stack(header, stack))
			continue;

		if (acceptable(stack, before)) {
			found = true;
			same = same_stack(stack, before);
		} else if (!acceptable(stack, after) && !is_midway(stack, after)) {
			print_difference(stack, before);
			return false;
		}
	}

	if (same)
		before->top->steps++;
	else if (found)
		before->faulty->excused++;
	return found || !before->top;
}

/* Symbols and .eh_frame are in the files themselves. */
static int no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word crc, char **path)
{
	return -1;
}

static const Dwfl_Callbacks callbacks = {
	.find_elf = dwfl_linux_proc_find_elf,
	.find_debuginfo = no_debuginfo,
};

/* Returns the wait status of the next stop. */
static int resume(pid_t pid, int request)
{
	int status;

	return ptrace(request, pid, 0, 0) || waitpid(pid, &status, 0) != pid ? -1 : status;
}

FIXTURE_SETUP(step)
{
	struct tracee *tracee = &self->tracee;
	struct perf_event_attr attr;
	char name[NAME_MAX];
	cpu_set_t cpus;
	int status;

	if (geteuid())
		SKIP(return, "needs root");

	/* The two processes take turns, which is quickest on one CPU. */
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));

	tracee->build = variant->build;
	snprintf(name, sizeof(name), "step_prog-%s", variant->build);
	tracee->pid = fork();
	ASSERT_LE(0, tracee->pid);
	if (!tracee->pid) {
		/* Drop any LD_BIND_NOW, so that the PLT's code for lazy binding runs. */
		clearenv();
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(beside_program(name), name, NULL);
		_exit(127);
	}
	ASSERT_EQ(tracee->pid, waitpid(tracee->pid, &status, 0));
	ASSERT_EQ(W_STOPCODE(SIGTRAP), status);
	ASSERT_EQ(0, ptrace(PTRACE_SETOPTIONS, tracee->pid, 0, PTRACE_O_EXITKILL));

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	attr.exclude_callchain_kernel = 1;
	ASSERT_EQ(0, recorder_open(&tracee->rec, &attr, tracee->pid, -1));

	/* Run to the breakpoint in main(). */
	ASSERT_EQ(W_STOPCODE(SIGTRAP), resume(tracee->pid, PTRACE_CONT));
	while (recorder_next(&tracee->rec))
		;

	tracee->dwfl = dwfl_begin(&callbacks);
	ASSERT_NE(NULL, tracee->dwfl);
	ASSERT_EQ(0, dwfl_linux_proc_report(tracee->dwfl, tracee->pid));
	ASSERT_EQ(0, dwfl_report_end(tracee->dwfl, NULL, NULL));
	ASSERT_EQ(0, attach_libdw(tracee->dwfl, tracee->pid));
	ASSERT_EQ(0, dwfl_getmodules(tracee->dwfl, add_module, tracee, 0));
}

FIXTURE_TEARDOWN(step)
{
	recorder_close(&self->tracee.rec);
	dwfl_end(self->tracee.dwfl);
}

static bool was_reached(struct tracee *tracee, const char *name)
{
	struct region *region;

	for (region = tracee->regions; region < tracee->regions + tracee->nr_regions; region++) {
		if (!strcmp(region->name, name) && (region->steps || region->excused))
			return true;
	}
	ksft_print_msg("%s was not reached\n", name);
	return false;
}

TEST_F_TIMEOUT(step, every_instruction, 240)
{
	struct tracee *tracee = &self->tracee;
	unsigned int steps = 0, excused = 0, i;
	struct expected before, after;
	struct region *region;
	int status;

	ASSERT_EQ(variant->nr_tables, tracee->nr_tables);

	ASSERT_TRUE(ask_libdw(tracee, &before));
	after = before;
	while ((status = resume(tracee->pid, PTRACE_SINGLESTEP)) == W_STOPCODE(SIGTRAP)) {
		ASSERT_TRUE(ask_libdw(tracee, &after))
			TH_LOG("libdw, at %llx: %s", after.ips[0], dwfl_errmsg(-1));
		ASSERT_TRUE(check_step(tracee, &before, &after));
		before = after;
	}
	ASSERT_EQ(W_EXITCODE(0, 0), status);
	/* The program can be preempted within the last instruction, its system call. */
	after.ips[0] += SYSCALL_SIZE;
	ASSERT_TRUE(check_step(tracee, &before, &after));

	for (region = tracee->regions; region < tracee->regions + tracee->nr_regions; region++) {
		steps += region->steps;
		excused += region->excused;
		if (region->excused)
			ksft_print_msg("%u steps excused by %s: %s\n", region->excused,
				       region->name, region->fault->reason);
		if (starts_with(region->name, "step_"))
			EXPECT_TRUE(was_reached(tracee, region->name));
	}
	for (i = 0; variant->needs[i]; i++)
		EXPECT_TRUE(was_reached(tracee, variant->needs[i]));

	ksft_print_msg("version %d, flags %#x: %u stacks equal libdw's, %u are excused\n",
		       TABLE_VERSION, TABLE_FLAGS, steps, excused);
	EXPECT_LE(MIN_STEPS, steps);
	EXPECT_GT(steps / 10, excused);
}

TEST_HARNESS_MAIN
