// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: perf sframe load -- offcpu SECONDS [PID]
 *
 * An example of the kfuncs for deferred user stacks; see Documentation/bpf/user-stacks.rst.
 * It prints a line for each system call or page fault in which a thread slept:
 *
 *	TID MICROSECONDS whole|incomplete ADDRESS...
 *
 * The time runs from the first sleep until the stack arrives.  The addresses are innermost
 * first.  For function names and a flame graph, use 'perf script offcpu'.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <linux/unwind_bpf.h>
#include <linux/unwind_user.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "offcpu.skel.h"

static volatile sig_atomic_t done;
static struct offcpu *skel;

static void finish(int sig)
{
	done = 1;
}

static __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int print_stack(void *context, void *data, size_t size)
{
	const struct bpf_unwind_record *record = data;
	__u64 since;

	/* The cookie joins the stack to what the BPF program noted when it made the request. */
	if (bpf_map_lookup_and_delete_elem(bpf_map__fd(skel->maps.sleeps), &record->cookie, &since))
		return 0;

	printf("%u %llu %s", record->tid, (now_ns() - since) / 1000,
	       record->status == UNWIND_USER_END_OUTERMOST ? "whole" : "incomplete");
	for (__u32 i = 0; i < record->nr; i++)
		printf(" %llx", record->ips[i]);
	putchar('\n');
	return 0;
}

/* Runs a SEC("syscall") program, and returns its result. */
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
	ring = ring_buffer__new(bpf_map__fd(skel->maps.stacks), print_stack, NULL, NULL);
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
	/* If the collected stacks fill the ring buffer, empty it and collect the rest. */
	do {
		status = run(skel->progs.collect);
	} while (ring_buffer__consume(ring) >= 0 && status == -ENOBUFS);

	if (status || skel->bss->lost)
		warnx("some stacks were lost");
	return 0;
}
