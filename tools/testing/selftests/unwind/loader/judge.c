// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: judge triggers|clock PROGRAM [ARGUMENT...]
 *
 * Samples a program of one thread.  Each sample has a copy of the registers and
 * the stack, which libdw unwinds with .eh_frame.  That is compared with the
 * kernel's deferred stack, and gives a line:
 *
 *	VERDICT[,guessed]: the kernel's frames | libdw's frames
 *
 * The verdict is "same"; "short" or "long" if the kernel's stack is only the start
 * of libdw's or the other way round; or "wrong".
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <poll.h>
#include <sched.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common.h"

#define CLOCK_PERIOD_NS	7000000
#define STACK_BYTES	8192
#define MAX_MODULES	32
#define MAX_LAYOUTS	64

/* rax to rip and r8 to r15, in perf's order */
#define REGS_MASK	0xff01ff
#define NR_REGS		17
#define REG_SP		7

/* A sample whose callchain is deferred */
struct snapshot {
	struct perf_event_header header;
	__u32 pid, tid;
	__u64 nr, marker, cookie;
	__u64 abi;
	__u64 regs[NR_REGS];
	__u64 size;
	char stack[STACK_BYTES];
	__u64 used;
};

struct mmap_record {
	struct perf_event_header header;
	__u32 pid, tid;
	__u64 start, len, offset;
	char path[];
};

struct module {
	__u64 start, end;
	const char *path;
};

/*
 * One set of mapped files and their addresses.  The traced program may load different libraries
 * at one address in turn.  libdw's state (a Dwfl) is costly to build, so it is kept for each
 * layout.
 */
struct layout {
	struct module modules[MAX_MODULES];
	int nr;
	Dwfl *dwfl;
	void *names;
};

struct name {
	__u64 addr;
	const char *text;
};

static struct layout mapped;
static const struct snapshot *snapshot;

static void note_mapping(const struct mmap_record *map)
{
	struct module new = { map->start, map->start + map->len, map->path };
	int kept = 0;

	if (map->path[0] != '/' || map->path[1] == '/')
		return;

	/* A module starts with its file's first page, and grows by its other segments. */
	if (map->offset) {
		struct module *last = &mapped.modules[MAX(mapped.nr - 1, 0)];

		if (mapped.nr && !strcmp(last->path, new.path))
			last->end = MAX(last->end, new.end);
		return;
	}

	for (int i = 0; i < mapped.nr; i++) {
		if (mapped.modules[i].end <= new.start || mapped.modules[i].start >= new.end)
			mapped.modules[kept++] = mapped.modules[i];
	}
	if (kept == MAX_MODULES)
		errx(1, "too many modules");
	mapped.modules[kept] = new;
	mapped.nr = kept + 1;
}

static int no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static pid_t only_thread(Dwfl *dwfl, void *arg, void **thread)
{
	if (*thread)
		return 0;
	*thread = dwfl;
	return 1;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word, void *arg)
{
	__u64 offset = addr - snapshot->regs[REG_SP];

	/*
	 * In an epilogue, .eh_frame still says that registers are saved in slots that have been
	 * popped.  The sample has no copy of anything below the stack pointer, so give 0.
	 */
	if (offset >= -128ULL) {
		*word = 0;
		return true;
	}
	if (offset + sizeof(*word) > snapshot->used)
		return false;
	memcpy(word, snapshot->stack + offset, sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *arg)
{
	static const int by_dwarf_number[NR_REGS] = {
		0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8
	};
	Dwarf_Word regs[NR_REGS];

	for (int i = 0; i < NR_REGS; i++)
		regs[i] = snapshot->regs[by_dwarf_number[i]];
	return dwfl_thread_state_registers(thread, 0, NR_REGS, regs);
}

static Dwfl *open_dwfl(void)
{
	static const Dwfl_Callbacks files = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = no_debuginfo,
	};
	static const Dwfl_Thread_Callbacks thread = {
		.next_thread = only_thread,
		.memory_read = read_stack,
		.set_initial_registers = set_registers,
	};
	Dwfl *dwfl = dwfl_begin(&files);

	for (const struct module *m = mapped.modules; m < mapped.modules + mapped.nr; m++) {
		if (!dwfl_report_module(dwfl, m->path, m->start, m->end))
			errx(1, "%s: %s", m->path, dwfl_errmsg(-1));
	}
	if (dwfl_report_end(dwfl, NULL, NULL) || !dwfl_attach_state(dwfl, NULL, 1, &thread, NULL))
		errx(1, "libdw: %s", dwfl_errmsg(-1));
	return dwfl;
}

static bool is_mapped(const struct layout *layout)
{
	if (layout->nr != mapped.nr)
		return false;
	for (int i = 0; i < mapped.nr; i++) {
		const struct module *a = &layout->modules[i], *b = &mapped.modules[i];

		if (a->start != b->start || a->end != b->end || strcmp(a->path, b->path))
			return false;
	}
	return true;
}

static struct layout *present_layout(void)
{
	static struct layout layouts[MAX_LAYOUTS];

	for (struct layout *layout = layouts; layout < layouts + MAX_LAYOUTS; layout++) {
		if (!layout->dwfl) {
			*layout = mapped;
			layout->dwfl = open_dwfl();
		}
		if (is_mapped(layout))
			return layout;
	}
	errx(1, "too many layouts");
}

static int compare_names(const void *a, const void *b)
{
	const struct name *x = a, *y = b;

	return (x->addr > y->addr) - (x->addr < y->addr);
}

/* Names are cached, since libdw searches a symbol table from end to end. */
static const char *name_of(struct layout *layout, __u64 addr)
{
	struct name key = { addr }, **found = tfind(&key, &layout->names, compare_names), *name;
	Dwfl_Module *module;

	if (found)
		return (*found)->text;
	name = malloc(sizeof(*name));
	if (!name)
		err(1, "malloc");
	module = dwfl_addrmodule(layout->dwfl, addr);
	name->addr = addr;
	name->text = (module ? dwfl_module_addrname(module, addr) : NULL) ?: "?";
	tsearch(name, &layout->names, compare_names);
	return name->text;
}

static void print_frames(struct layout *layout, const struct stack *stack)
{
	for (size_t i = 0; i < stack->nr; i++) {
		const char *name = name_of(layout, stack->ips[i] - !!i);

		/* Leave out a symbol version or the suffix of a clone. */
		printf(" %.*s", (int)strcspn(name, "@."), name);
	}
}

static int add_frame(Dwfl_Frame *frame, void *arg)
{
	struct stack *stack = arg;
	Dwarf_Addr pc;

	if (stack->nr == MAX_DEPTH || !dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	stack->ips[stack->nr++] = pc;
	return DWARF_CB_OK;
}

static void judge(const struct stack *ours)
{
	struct layout *layout = present_layout();
	static struct stack theirs;
	const char *verdict;

	/* An error only ends the stack, which the verdict shows. */
	theirs.nr = 0;
	dwfl_getthread_frames(layout->dwfl, 1, add_frame, &theirs);

	if (memcmp(ours->ips, theirs.ips, MIN(ours->nr, theirs.nr) * sizeof(*ours->ips)))
		verdict = "wrong";
	else if (ours->nr == theirs.nr)
		verdict = "same";
	else
		verdict = ours->nr < theirs.nr ? "short" : "long";

	printf("%s%s:", verdict, stack_guessed(ours) ? ",guessed" : "");
	print_frames(layout, ours);
	printf(" |");
	print_frames(layout, &theirs);
	printf("\n");
}

static void replay(const void *next, const void *end)
{
	static struct stack stack;

	while (next < end) {
		const struct perf_event_header *record = next;
		const struct snapshot *sample = next;

		next += record->size;
		if (record->type == PERF_RECORD_LOST)
			errx(1, "records were lost");
		if (record->type == PERF_RECORD_MMAP)
			note_mapping((void *)record);

		/* Samples in the last stage of exit are not deferred. */
		if (record->type == PERF_RECORD_SAMPLE && sample->nr == 2 &&
		    sample->marker == PERF_CONTEXT_USER_DEFERRED) {
			if (snapshot && snapshot->cookie != sample->cookie)
				errx(1, "a sample got no stack");
			snapshot = sample;
		}
		if (snapshot && !parse_stack(record, &stack) && stack.cookie == snapshot->cookie) {
			judge(&stack);
			snapshot = NULL;
		}
	}
}

/* The program runs only while we wait, so that it cannot fill the ring buffer. */
static void take_priority(void)
{
	struct sched_param param = { .sched_priority = 1 };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &param))
		err(1, "scheduling");
}

/* Copies records to @log until the program has gone. */
static void collect(struct recorder *rec, FILE *log)
{
	struct pollfd event = { .fd = rec->fd, .events = POLLIN };
	const struct perf_event_header *record;

	while (!(event.revents & POLLHUP)) {
		if (poll(&event, 1, -1) < 0)
			err(1, "poll");
		while ((record = recorder_next(rec))) {
			if (!fwrite(record, record->size, 1, log))
				err(1, "fwrite");
		}
	}
}

static pid_t start_stopped(char **argv)
{
	pid_t pid = fork();

	if (!pid) {
		raise(SIGSTOP);
		execv(argv[0], argv);
		err(127, "%s", argv[0]);
	}
	if (pid < 0 || waitpid(pid, NULL, WUNTRACED) != pid)
		err(1, "fork");
	return pid;
}

int main(int argc, char **argv)
{
	static struct recorder rec;
	struct perf_event_attr attr;
	int status, error = 0;
	char *records;
	size_t size;
	FILE *log;
	pid_t pid;

	if (argc >= 3 && !strcmp(argv[1], "triggers")) {
		error = attr_init_trigger(&attr);
	} else if (argc >= 3 && !strcmp(argv[1], "clock")) {
		attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
		attr.sample_period = CLOCK_PERIOD_NS;
	} else {
		errx(2, "usage: judge triggers|clock PROGRAM [ARGUMENT...]");
	}
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = REGS_MASK;
	attr.sample_stack_user = STACK_BYTES;
	attr.exclude_callchain_kernel = 1;
	attr.mmap = 1;
	attr.mmap_data = 1;
	attr.disabled = 1;
	attr.enable_on_exec = 1;

	take_priority();
	pid = start_stopped(argv + 2);
	error = error ?: recorder_open(&rec, &attr, pid, -1);
	kill(pid, error ? SIGKILL : SIGCONT);
	if (error)
		errx(1, "cannot open the event: %s", strerror(-error));

	/* libdw is slower than the samples arrive, so the comparison waits until the end. */
	log = open_memstream(&records, &size);
	collect(&rec, log);
	if (fclose(log) || waitpid(pid, &status, 0) != pid)
		err(1, "%s", argv[2]);
	if (status)
		errx(1, "%s ended with wait status %#x", argv[2], status);

	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param) {});
	replay(records, records + size);
	return 0;
}
