// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: deferred_workload DEPTH
 *
 * Below DEPTH calls of recurse(), makes one system call that takes PAGES page
 * faults.  The call is made here, since libc may have no SFrame table.
 */
#include <stdlib.h>
#include <sys/syscall.h>

#define PAGES 10

static _Alignas(4096) char pages[PAGES * 4096];

static __attribute__((noipa)) long leaf(void)
{
	long ret;

	asm volatile("syscall" : "=a"(ret)
		     : "a"(SYS_getrandom), "D"(pages), "S"(sizeof(pages)), "d"(0)
		     : "rcx", "r11", "memory");
	return ret;
}

static __attribute__((noipa)) long recurse(int depth)
{
	long ret = depth > 1 ? recurse(depth - 1) : leaf();

	/* Not a tail call. */
	asm volatile("" : "+r"(ret));
	return ret;
}

int main(int argc, char **argv)
{
	return argc != 2 || recurse(atoi(argv[1])) != sizeof(pages);
}
