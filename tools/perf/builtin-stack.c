// SPDX-License-Identifier: GPL-2.0
/* perf stack: show the current stacks of a running process, without stopping it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/unwind_interp.h>
#include <linux/zalloc.h>
#include <perf/threadmap.h>
#include <subcmd/parse-options.h>

#include "builtin.h"
#include "util/accessors.h"
#include "util/callchain.h"
#include "util/debug.h"
#include "util/deferred/status.h"
#include "util/dso.h"
#include "util/env.h"
#include "util/escape.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/interp/interp.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/sframe/sframe.h"
#include "util/srcline.h"
#include "util/symbol.h"
#include "util/synthetic-events.h"
#include "util/target.h"
#include "util/thread.h"
#include "util/thread_map.h"

/**
 * struct task - one thread, as /proc shows it
 * @tid: The thread id.
 * @pid: The id of the thread's process.
 * @state: The letter of the thread's state, such as R or S.
 * @name: The thread's name.
 * @text: The contents of the thread's /proc/PID/callchain.
 * @group_size: In the first of the threads that share a stack, the number of those threads.
 */
struct task {
	pid_t	tid;
	pid_t	pid;
	char	state;
	char	name[64];
	char	*text;
	size_t	group_size;
};

static bool grouped = true, show_kernel = true, show_srcline;

static int read_proc(pid_t tid, const char *name, char **text)
{
	char path[64];
	size_t size = 0;
	FILE *file;
	int err = 0;

	scnprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	*text = NULL;
	errno = 0;
	if (getdelim(text, &size, '\0', file) < 0) {
		err = -errno ?: -ESRCH;
		zfree(text);
	}
	fclose(file);
	return err;
}

static int task__read(struct task *task, pid_t tid)
{
	const char *tgid, *state;
	char *status, *name;
	int err;

	*task = (struct task) { .tid = tid };
	/* The kernel escapes newlines in the thread's name, so a name cannot fake these fields. */
	err = read_proc(tid, "status", &status);
	if (err)
		return err;
	tgid = strstr(status, "\nTgid:\t");
	state = strstr(status, "\nState:\t");
	task->pid = tgid ? atoi(strchr(tgid, '\t')) : tid;
	task->state = state ? strchr(state, '\t')[1] : '?';
	free(status);

	if (!read_proc(tid, "comm", &name)) {
		name[strlen(name) - 1] = '\0';
		strlcpy(task->name, name, sizeof(task->name));
		free(name);
	}

	/* A zombie has no stack, and only root may open its /proc/PID/callchain. */
	if (task->state == 'Z') {
		task->text = strdup("end none\n");
		return task->text ? 0 : -ENOMEM;
	}

	err = read_proc(tid, "callchain", &task->text);
	while (!err && !show_kernel && strstarts(task->text, "kernel ")) {
		const char *next = strchrnul(task->text, '\n');

		next += !!*next;
		memmove(task->text, next, strlen(next) + 1);
	}
	return err;
}

/*
 * Like task__read(), but retries while the stack is incomplete and the walk has had to wait for the
 * supplier.  Rules for generated code are made only when a walk asks for them, so the first walks
 * through such code can stop early.
 */
static int task__read_whole(struct task *task, pid_t tid, const struct sframe_supply *supply)
{
	for (int tries_left = 20; ; tries_left--) {
		u64 nr_waits = sframe_supply__nr_waits(supply);
		int err = task__read(task, tid);

		if (err || !tries_left || sframe_supply__nr_waits(supply) == nr_waits ||
		    (strstr(task->text, "end outermost\n") && !strstr(task->text, "function 0x0 ")))
			return err;
		free(task->text);
		usleep(10000);
	}
}

static int task__cmp_stack(const struct task *a, const struct task *b)
{
	return a->pid - b->pid ?: grouped ? strcmp(a->text, b->text) : a->tid - b->tid;
}

static int task__cmp(const void *a, const void *b)
{
	return task__cmp_stack(a, b) ?: ((struct task *)a)->tid - ((struct task *)b)->tid;
}

/*
 * Sort the groups of threads that share a stack: by process, and then largest first.  The rare
 * stacks are the interesting ones, so they are printed last and stay on the screen.
 */
static int group__cmp(const void *left, const void *right)
{
	const struct task *a = *(struct task **)left, *b = *(struct task **)right;

	if (a->pid != b->pid || a->group_size == b->group_size)
		return a->pid - b->pid ?: a->tid - b->tid;
	return a->group_size < b->group_size ? 1 : -1;
}

static void print_heading(const struct task *first)
{
	printf("%zu thread%s of process %d:", first->group_size, first->group_size > 1 ? "s" : "",
	       first->pid);
	for (const struct task *task = first; task < first + first->group_size; task++) {
		printf("%s %d ", task == first ? "" : ",", task->tid);
		fputs_escaped(task->name, stdout);
		printf(" (%c)", task->state);
	}
	putchar('\n');
}

static void print_frame(const struct callchain_cursor_node *node)
{
	struct map *map = node->ms.map;
	struct symbol *sym = node->ms.sym;
	u64 addr = map ? map__map_ip(map, node->ip) : 0;

	if (stack_end__is_label(map)) {
		printf("\t%16s %s\n", "", sym->name);
		return;
	}

	/*
	 * The names of an interpreter's functions are already escaped.  Escaping them again would
	 * turn their non-ASCII characters into octal.
	 */
	if (map && dso__is_interp(map__dso(map)) && sym) {
		printf("\t%16s %s (%s) %s\n", "", sym->name, dso__long_name(map__dso(map)),
		       node->srcline ?: "");
		return;
	}

	printf("\t%16" PRIx64 " ", node->ip);
	fputs_escaped(sym ? sym->name : "[unknown]", stdout);
	if (sym && !symbol__inlined(sym))
		printf("+0x%" PRIx64, addr - sym->start);
	fputs(" (", stdout);
	fputs_escaped(sym && symbol__inlined(sym) ? "inlined" :
		      map ? dso__long_name(map__dso(map)) : "[unknown]", stdout);
	putchar(')');
	if (show_srcline && node->srcline && *node->srcline != '?' && *node->srcline != ':') {
		putchar(' ');
		fputs_escaped(node->srcline, stdout);
	}
	putchar('\n');
}

/* If @line is about an interpreter, add what it says to @stack. */
static void parse_interp(const char *line, struct unwind_interp_stack *stack)
{
	unsigned long long id, tag, start, end;
	unsigned short native, kind;
	int position, len;

	if (sscanf(line, "interpreter %llx %llx %llx %n", &tag, &start, &end, &len) == 3) {
		*stack = (struct unwind_interp_stack) {
			.tag = tag, .text_start = start, .text_end = end,
			.status = stack_end__parse(line + len),
		};
	} else if (sscanf(line, "function %llx %d %hu %hu", &id, &position, &native, &kind) == 4 &&
		   stack->nr < UNWIND_INTERP_MAX_FRAMES) {
		stack->frames[stack->nr].function = id;
		stack->frames[stack->nr++].where = (u64)kind << 48 | (u64)native << 32 |
						   (u32)position;
	}
}

static void add_interp_frames(const struct unwind_interp_stack *stack, struct perf_sample *sample)
{
	static u64 native[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	struct ip_callchain *chain = sample->callchain;
	size_t nr = min_t(size_t, chain->nr - 1, ARRAY_SIZE(native));

	if (!stack->status || !nr)
		return;
	memcpy(native, &chain->ips[1], nr * sizeof(*native));
	chain->nr = 1 + interp_stack__merge(stack, stack->nr, native, nr, (u64 *)&chain->ips[1],
					    &sample->stack_status);
}

/* Print the kernel frames, which /proc has already named, and put the user frames in @sample. */
static void parse_stack(char *text, struct perf_sample *sample)
{
	static u64 interp_words[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	struct unwind_interp_stack *interp = memset(interp_words, 0, sizeof(*interp));
	struct ip_callchain *chain = sample->callchain;
	char *line;

	chain->nr = 0;
	chain->ips[chain->nr++] = PERF_CONTEXT_USER;
	while ((line = strsep(&text, "\n"))) {
		if (strstarts(line, "kernel "))
			printf("\t%16s %s ([kernel])\n", "", strchr(line, ' ') + 1);
		else if (strstarts(line, "user "))
			chain->ips[chain->nr++] = strtoull(strchr(line, ' '), NULL, 16);
		else if (strstarts(line, "end ") && strcmp(line, "end none"))
			sample->stack_status = stack_end__parse(strchr(line, ' ') + 1);
		parse_interp(line, interp);
	}
	add_interp_frames(interp, sample);
}

static int print_stack(struct task *task, struct machine *machine, struct evsel *evsel)
{
	struct callchain_cursor *cursor = get_tls_callchain_cursor();
	struct thread *thread = machine__findnew_thread(machine, task->pid, task->pid);
	struct callchain_cursor_node *node;
	struct perf_sample sample;
	int err = -ENOMEM;

	perf_sample__init(&sample, /*all=*/true);
	/* A nonzero cookie makes perf resolve the stack as a deferred one. */
	sample.deferred_cookie = 1;
	/*
	 * Each 8-byte frame comes from a line of more than 4 characters, so twice the length of
	 * the text holds all frames.  The two extra words are for nr and the context marker.
	 */
	sample.callchain = malloc(2 * strlen(task->text) + (2 + INTERP_MAX_MERGED) * sizeof(u64));
	if (thread && sample.callchain) {
		parse_stack(task->text, &sample);
		err = thread__resolve_own_sample(thread, cursor, evsel, &sample,
						 CALLCHAIN_DEFAULT_DEPTH);
	}

	if (!err) {
		callchain_cursor_commit(cursor);
		for (; (node = callchain_cursor_current(cursor)); callchain_cursor_advance(cursor))
			print_frame(node);
		callchain_cursor_reset(cursor);
	}
	free(sample.callchain);
	perf_sample__exit(&sample);
	thread__put(thread);
	return err;
}

/*
 * Read each process's mappings through a thread that has a user stack, because the main thread
 * may have exited and then shows none.
 */
static int load_maps(struct machine *machine, const struct task *tasks, size_t nr,
		     struct sframe_supply *supply)
{
	union perf_event *event = zalloc(sizeof(event->mmap2) + machine->id_hdr_size);
	pid_t loaded = 0;

	if (!event)
		return -ENOMEM;
	for (const struct task *task = tasks; task < tasks + nr; task++) {
		if (task->pid == loaded || !strstr(task->text, "user 0x"))
			continue;
		if (!perf_event__synthesize_mmap_events(NULL, event, task->tid, task->pid,
							perf_event__process, machine, false))
			loaded = task->pid;
	}
	free(event);
	while ((event = sframe_moved_log__next(sframe_supply__moved(supply), NULL)))
		perf_event__process(NULL, event, &(struct perf_sample) { .time = -1 }, machine);
	return 0;
}

static int print_stacks(struct task *tasks, size_t nr, struct sframe_supply *supply)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_CALLCHAIN };
	struct task **groups = calloc(nr, sizeof(*groups));
	struct evsel *evsel = evsel__new(&attr);
	struct machine machine;
	size_t nr_groups = 0;
	struct perf_env env;
	int err = -ENOMEM;

	perf_env__init(&env);
	if (!groups || !evsel || machine__init(&machine, "", HOST_KERNEL_ID))
		goto out;
	machine.env = &env;

	qsort(tasks, nr, sizeof(*tasks), task__cmp);
	for (size_t i = 0; i < nr; i++) {
		if (!i || task__cmp_stack(&tasks[i - 1], &tasks[i]))
			groups[nr_groups++] = &tasks[i];
		groups[nr_groups - 1]->group_size++;
	}
	qsort(groups, nr_groups, sizeof(*groups), group__cmp);

	err = load_maps(&machine, tasks, nr, supply);
	for (size_t i = 0; !err && i < nr_groups; i++) {
		if (i)
			putchar('\n');
		print_heading(groups[i]);
		err = print_stack(groups[i], &machine, evsel);
	}
	machine__exit(&machine);
out:
	perf_env__exit(&env);
	evsel__put(evsel);
	free(groups);
	return err;
}

static void explain(pid_t tid, int err)
{
	pr_err("Cannot read the stack of thread %d: %s.\n", tid, strerror(-err));
	if (err == -EPERM || err == -EACCES)
		pr_err("That takes the right to debug it. See kernel.yama.ptrace_scope.\n");
}

/*
 * Prints the stacks of @threads.  It is not an error if a thread exits before its stack is read,
 * unless all of them do.
 */
static int show_threads(struct perf_thread_map *threads, struct sframe_supply *supply)
{
	struct task *tasks = calloc(perf_thread_map__nr(threads), sizeof(*tasks));
	int failure = 0;
	size_t nr = 0;

	if (!tasks)
		return -ENOMEM;

	for (int i = 0; i < perf_thread_map__nr(threads); i++) {
		pid_t tid = perf_thread_map__pid(threads, i);
		int err = task__read_whole(&tasks[nr], tid, supply);

		nr += !err;
		err = err ?: interp_queue__load();
		if (err && err != -ENOENT && err != -ESRCH && err != failure) {
			explain(tid, err);
			failure = err;
		}
	}

	if (nr) {
		failure = print_stacks(tasks, nr, supply) ?: failure;
	} else if (!failure) {
		pr_err("No such process or thread.\n");
		failure = -ESRCH;
	}
	while (nr)
		free(tasks[--nr].text);
	free(tasks);
	return failure;
}

static int show_target(struct target *target, const struct sframe_options *side_tables)
{
	struct evlist *evlist = evlist__new();
	struct sframe_supply *supply;
	int err;

	if (!evlist)
		return -ENOMEM;
	evlist__core(evlist)->threads = target__new_thread_map(target);
	if (!evlist__core(evlist)->threads) {
		pr_err("No such process or thread.\n");
		evlist__put(evlist);
		return -ESRCH;
	}

	supply = sframe_supply__start(side_tables, evlist, target);
	sframe_supply__ready_for(supply, evlist, target);
	sframe_supply__wait_briefly(supply);
	err = show_threads(evlist__core(evlist)->threads, supply);
	sframe_supply__stop(supply);
	evlist__put(evlist);
	return err;
}

int cmd_stack(int argc, const char **argv)
{
	/* The side tables are made before any stack is read, so no thread waits for one. */
	struct sframe_options side_tables = { .enabled = true };
	struct target target = TARGET_INIT;
	const struct option options[] = {
		OPT_STRING('p', "pid", &target.pid, "pid", "show the threads of these processes"),
		OPT_STRING('t', "tid", &target.tid, "tid", "show these threads"),
		OPT_BOOLEAN(0, "group", &grouped,
			    "show a stack once for all the threads that have it (default)"),
		OPT_BOOLEAN(0, "kernel", &show_kernel,
			    "show the kernel's frames, if permitted (default)"),
		OPT_BOOLEAN(0, "srcline", &show_srcline, "show source lines"),
		OPT_BOOLEAN(0, "inline", &symbol_conf.inline_name,
			    "show inlined functions (default)"),
		OPT_SIDE_TABLES(&side_tables),
		OPT_INTERPRETER,
		OPT_BOOLEAN(0, "demangle", &symbol_conf.demangle, "demangle names (default)"),
		OPT_INCR('v', "verbose", &verbose, "be more verbose"),
		OPT_END()
	};
	const char * const usage[] = { "perf stack [<options>] {[-p] <pid> | -t <tid>}", NULL };
	int err;

	argc = parse_options(argc, argv, options, usage, 0);
	if (argc == 1 && !target.pid)
		target.pid = argv[--argc];
	if (argc || !target.pid == !target.tid)
		usage_with_options(usage, options);

	if (access("/proc/self/callchain", F_OK)) {
		pr_err("This kernel cannot show user stacks: it lacks CONFIG_UNWIND_USER_REMOTE.\n");
		return 1;
	}

	callchain_param.order = ORDER_CALLEE;
	callchain_param.key = show_srcline ? CCKEY_SRCLINE : CCKEY_FUNCTION;
	dso_contents__live = true;
	sframe_symbols__enable();
	if (symbol__init(NULL) < 0)
		return 1;

	err = show_target(&target, &side_tables);
	if (err == -ENOMEM)
		pr_err("Not enough memory.\n");
	symbol__exit();
	return !!err;
}
