// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: tracer SECONDS
 *
 * Runs tracer.bpf.c, and prints a line for each stack.  It leaves with requests in flight.
 */
#include <bpf/bpf.h>
#include <linux/unwind_bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tracer.skel.h"

static int print(void *unused, void *data, size_t size)
{
	for (const __u64 *ip = data; size && *ip; ip++, size -= sizeof(*ip))
		printf("%llx ", *ip);
	putchar('\n');
	return 0;
}

static int print_deferred(void *unused, void *data, size_t size)
{
	struct bpf_unwind_record *stack = data;

	return print(NULL, stack->ips, stack->nr * sizeof(*stack->ips));
}

int main(int argc, char **argv)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run) };
	struct tracer *skel = tracer__open_and_load();
	struct ring_buffer *rings;

	if (argc != 2 || !skel ||
	    bpf_prog_test_run_opts(bpf_program__fd(skel->progs.setup), &run) || run.retval ||
	    tracer__attach(skel))
		return 1;
	rings = ring_buffer__new(bpf_map__fd(skel->maps.deferred), print_deferred, NULL, NULL);
	if (!rings || ring_buffer__add(rings, bpf_map__fd(skel->maps.immediate), print, NULL))
		return 1;
	sleep(atoi(argv[1]));
	return ring_buffer__consume(rings) < 0;
}
