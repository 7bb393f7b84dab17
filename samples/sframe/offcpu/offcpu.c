// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: perf sframe load -- offcpu SECONDS [PID]
 *
 * Prints the microseconds for which threads slept, by user stack, as folded stacks for
 * a flame graph.  Ctrl-C ends it early.  See Documentation/bpf/user-stacks.rst.
 */
#define _GNU_SOURCE
#include <bpf/bpf.h>
#include <ctype.h>
#include <elfutils/libdwfl.h>
#include <err.h>
#include <errno.h>
#include <linux/unwind_bpf.h>
#include <linux/unwind_user.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "offcpu.h"
#include "offcpu.skel.h"

/* Each holds a descriptor for every file that it has named a function of. */
#define MAX_PROCESSES	32

/* A process, from one exec to the next */
struct image {
	pid_t	pid;
	__u32	exec_id;
};

struct process {
	struct image	image;
	Dwfl		*dwfl;
};

struct frame {
	struct image	image;
	__u64		addr;
	char		*name;
};

struct total {
	char	*stack;
	__u64	ns;
};

/* Its last stack.  It can sleep again with that after delivering it, as for SIGSTOP. */
struct thread {
	pid_t		tid;
	__u64		cookie;
	struct total	*total;
};

static volatile sig_atomic_t done;
static struct offcpu *skel;
static void *frames, *threads, *totals;

static void finish(int sig)
{
	done = 1;
}

/* Returns what @tree has for @key, which is a copy of that if it had nothing. */
static void *intern(void **tree, const void *key, size_t size,
		    int (*compare)(const void *, const void *))
{
	void *copy, **found = tfind(key, tree, compare);

	if (found)
		return *found;
	copy = malloc(size);
	if (!copy || !tsearch(memcpy(copy, key, size), tree, compare))
		errx(1, "out of memory");
	return copy;
}

static int no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* The module at @addr.  A process that has exited keeps those that were seen. */
static Dwfl_Module *find_module(struct image image, __u64 addr)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, no_debuginfo };
	static struct process processes[MAX_PROCESSES];
	struct process *process = &processes[image.pid % MAX_PROCESSES];
	Dwfl_Module *module;

	if (memcmp(&process->image, &image, sizeof(image))) {
		dwfl_end(process->dwfl);
		*process = (struct process) { image, dwfl_begin(&callbacks) };
	}
	if (!process->dwfl)
		return NULL;

	module = dwfl_addrmodule(process->dwfl, addr);
	if (module || kill(image.pid, 0))
		return module;
	dwfl_report_begin(process->dwfl);
	dwfl_linux_proc_report(process->dwfl, image.pid);
	dwfl_report_end(process->dwfl, NULL, NULL);
	return dwfl_addrmodule(process->dwfl, addr);
}

/* The traced program chose it, and it must not end a frame or a line. */
static void put_name(FILE *out, const char *name, size_t room)
{
	for (; room && *name; name++, room--)
		fputc(isgraph((unsigned char)*name) && *name != ';' ? *name : '_', out);
}

static char *look_up(struct image image, __u64 addr)
{
	Dwfl_Module *module = find_module(image, addr);
	const char *name;
	GElf_Off offset;
	GElf_Sym symbol;
	char *text;

	name = dwfl_module_addrinfo(module, addr, &offset, &symbol, NULL, NULL, NULL);
	if (name && offset < symbol.st_size)
		return strdup(name);
	name = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	return asprintf(&text, "[%s]", name ? basename(name) : "unknown") < 0 ? NULL : text;
}

static int by_address(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;

	return memcmp(&a->image, &b->image, sizeof(a->image)) ?:
	       (a->addr > b->addr) - (a->addr < b->addr);
}

/* libdw goes through all the symbols of a file each time. */
static const char *frame_name(struct image image, __u64 addr)
{
	struct frame key = { image, addr }, *frame = intern(&frames, &key, sizeof(key), by_address);

	if (!frame->name)
		frame->name = look_up(image, addr);
	return frame->name ?: "[unknown]";
}

static char *fold(const struct bpf_unwind_record *record, const struct sleep *sleep)
{
	struct image image = { record->pid, sleep->exec_id };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		err(1, "open_memstream");
	put_name(out, sleep->comm, sizeof(sleep->comm));
	if ((record->status & UNWIND_USER_STATUS_END) != UNWIND_USER_END_OUTERMOST)
		fputs(";[incomplete]", out);
	/* A return address can be just past its function. */
	for (int i = record->nr - 1; i >= 0; i--) {
		fputc(';', out);
		put_name(out, frame_name(image, record->ips[i] - !!i), -1);
	}
	if (fclose(out))
		err(1, "open_memstream");
	return text;
}

static int by_stack(const void *a, const void *b)
{
	return strcmp(((const struct total *)a)->stack, ((const struct total *)b)->stack);
}

static __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static __u64 end_ns;

static int by_tid(const void *a, const void *b)
{
	return ((const struct thread *)a)->tid - ((const struct thread *)b)->tid;
}

/* Adds the time under a thread's last cookie to that stack. */
static void settle(const struct thread *thread)
{
	struct sleep sleep;

	if (!thread->total ||
	    bpf_map_lookup_and_delete_elem(bpf_map__fd(skel->maps.sleeps), &thread->cookie, &sleep))
		return;
	thread->total->ns += sleep.total_ns;
	if (sleep.since_ns)
		thread->total->ns += (end_ns ?: now_ns()) - sleep.since_ns;
}

static void settle_at_end(const void *node, VISIT visit, int depth)
{
	if (visit == postorder || visit == leaf)
		settle(*(struct thread * const *)node);
}

static int add_stack(void *context, void *data, size_t size)
{
	const struct bpf_unwind_record *record = data;
	struct thread key = { record->tid }, *thread = intern(&threads, &key, sizeof(key), by_tid);
	struct total total = {};
	struct sleep sleep;

	if (thread->cookie == record->cookie ||
	    bpf_map_lookup_elem(bpf_map__fd(skel->maps.sleeps), &record->cookie, &sleep))
		return 0;
	settle(thread);

	total.stack = fold(record, &sleep);
	thread->cookie = record->cookie;
	thread->total = intern(&totals, &total, sizeof(total), by_stack);
	if (thread->total->stack != total.stack)
		free(total.stack);
	/* libbpf would go on for as long as stacks keep coming. */
	return done && !end_ns ? -EINTR : 0;
}

static void print_total(const void *node, VISIT visit, int depth)
{
	const struct total *total = *(struct total * const *)node;

	if (visit == postorder || visit == leaf)
		printf("%s %llu\n", total->stack, total->ns / 1000);
}

static int run(struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &opts) ?: (int)opts.retval;
}

static int parse_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number <= 0 || number != (int)number)
		errx(2, "usage: offcpu SECONDS [PID]");
	return number;
}

int main(int argc, char **argv)
{
	int status, seconds = parse_number(argc == 2 || argc == 3 ? argv[1] : "");
	struct ring_buffer *ring;

	skel = offcpu__open();
	if (!skel)
		err(1, "cannot open the BPF program");
	skel->rodata->target = argc == 3 ? parse_number(argv[2]) : 0;
	skel->rodata->self = getpid();
	if (offcpu__load(skel) || run(skel->progs.setup) || offcpu__attach(skel))
		errx(1, "this needs root, and a kernel with UNWIND_USER and DEBUG_INFO_BTF");
	ring = ring_buffer__new(bpf_map__fd(skel->maps.stacks), add_stack, NULL, NULL);
	if (!ring)
		err(1, "cannot map the ring buffer");

	signal(SIGALRM, finish);
	signal(SIGINT, finish);
	signal(SIGTERM, finish);
	alarm(seconds);
	fputs("Tracing.\n", stderr);
	while (!done) {
		status = ring_buffer__poll(ring, 100);
		if (status < 0 && status != -EINTR)
			errx(1, "cannot read stacks: %s", strerror(-status));
	}

	offcpu__detach(skel);
	end_ns = now_ns();
	do {
		status = run(skel->progs.collect);
	} while (ring_buffer__consume(ring) >= 0 && status == -ENOBUFS);

	twalk(threads, settle_at_end);
	twalk(totals, print_total);
	if (status || skel->bss->lost)
		warnx("some stacks were lost");
	return 0;
}
