// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: deferred_workload DEPTH
 *
 * Recurses DEPTH times, and then makes one system call that takes PAGES page faults.  The
 * program makes the system call itself, since libc may have no SFrame table.
 */
#include <stdlib.h>
#include <sys/syscall.h>

#define PAGES 10

static _Alignas(4096) char pages[PAGES * 4096];

static __attribute__((noipa)) long leaf(void)
{
#if defined(__x86_64__)
	long ret;

	asm volatile("syscall" : "=a"(ret)
		     : "a"(SYS_getrandom), "D"(pages), "S"(sizeof(pages)), "d"(0)
		     : "rcx", "r11", "memory");
#elif defined(__aarch64__)
	register long ret asm("x0") = (long)pages, size asm("x1") = sizeof(pages);
	register long flags asm("x2") = 0, nr asm("x8") = SYS_getrandom;

	asm volatile("svc #0" : "+r"(ret) : "r"(size), "r"(flags), "r"(nr) : "memory");
#elif defined(__s390x__)
	register long ret asm("r2") = (long)pages, size asm("r3") = sizeof(pages);
	register long flags asm("r4") = 0, nr asm("r1") = SYS_getrandom;

	asm volatile("svc 0" : "+d"(ret) : "d"(size), "d"(flags), "d"(nr) : "memory");
#endif
	return ret;
}

static __attribute__((noipa)) long recurse(int depth)
{
	long ret = depth > 1 ? recurse(depth - 1) : leaf();

	/* Keep the compiler from making a tail call, which would drop this frame. */
	asm volatile("" : "+r"(ret));
	return ret;
}

int main(int argc, char **argv)
{
	return argc != 2 || recurse(atoi(argv[1])) != sizeof(pages);
}
