/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CHECKPOINT_H
#define CHECKPOINT_H

#include <sys/syscall.h>

/*
 * Has the tracing test look at this stack.  It calls nothing, so that it works in
 * an IFUNC resolver.  The C library never makes this system call by itself.
 */
#define checkpoint() ({							\
	long nr = SYS_getppid;						\
									\
	asm volatile("syscall" : "+a" (nr) : : "rcx", "r11", "memory");	\
})

/* Keeps the call before it from becoming a jump. */
#define keep_frame() ({ asm volatile(""); })

/* Keeps a function's frame and name. */
#define __whole __attribute__((noipa))

#endif
