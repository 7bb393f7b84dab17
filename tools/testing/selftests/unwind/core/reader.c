// SPDX-License-Identifier: GPL-2.0
/* See reader.h. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/swap.h>
#include <sys/uio.h>
#include <unistd.h>

#include "reader.h"

#define SWAP	"/dev/ram0"

struct recorder rec;
struct history seen;
struct expected_stack *expected;

pid_t start_reader(int *pipe_fd, int depth)
{
	int fds[2];
	pid_t child = pipe(fds) ? -1 : fork_stopped();
	char byte = 0;

	if (!child)
		_exit(deep_syscall(expected, depth, SYS_read, fds[0], (long)&byte, 1, 0) != 1 ||
		      byte != 'x');
	*pipe_fd = fds[1];
	if (child < 0 || recorder_open_tracepoint(&rec, "syscalls/sys_enter_read", child, -1))
		return -1;
	kill(child, SIGCONT);
	return falls_asleep_in(child, SYS_read) ? child : -1;
}

static long swapped_kib(pid_t pid)
{
	char line[256];
	long kib = -1;
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	file = fopen(line, "r");
	while (file && fgets(line, sizeof(line), file) && sscanf(line, "VmSwap: %ld", &kib) != 1)
		;
	if (file)
		fclose(file);
	return kib;
}

bool swap_out_stack(pid_t child)
{
	unsigned long top = (unsigned long)__builtin_frame_address(0) & -getpagesize();
	struct iovec range = { (void *)(top - (64 << 10)), 64 << 10 };
	int pidfd = syscall(SYS_pidfd_open, child, 0);

	/* Reclaim passes over pages that are still in a per-CPU LRU batch, so try repeatedly. */
	for (int i = 0; i < 100 && swapped_kib(child) < 4; i++) {
		write_file("/proc/sys/vm/drop_caches", "1");
		syscall(SYS_process_madvise, pidfd, &range, 1, MADV_PAGEOUT, 0);
	}
	return swapped_kib(child) >= 4;
}

int swap_on(void)
{
	return system("mkswap " SWAP " >/dev/null") ?: swapon(SWAP, 0);
}

int swap_off(void)
{
	return swapoff(SWAP);
}
