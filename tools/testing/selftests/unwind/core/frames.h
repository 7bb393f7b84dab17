/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the tests of special frames.  backtrace() cannot get through all of those, so each
 * function notes its own return address in path[], and the kernel's stack is compared with
 * path[].
 */
#ifndef SELFTESTS_UNWIND_FRAMES_H
#define SELFTESTS_UNWIND_FRAMES_H

#include <signal.h>

#include "../session.h"

#define STACK_SIZE	(64 * 1024)

/* Defined in the architecture's frames.S. */
void call_with_fp(void (*callee)(void), const void *fp);
void enter_fiber(void (*callee)(void), const void *fp);
void framed(void);
void call_frameless(void (*callee)(void));
void bare_restorer(void);
pid_t start_thread(void *stack);
extern char call_frameless_return[], call_with_fp_return[], fiber_exit[], start_thread_trigger[];
extern char framed_push[], framed_set[], framed_body[], framed_ret[];

extern struct recorder rec;
extern struct stack stack;

/* The return addresses of the live calls, outermost first, and their number. */
extern __u64 path[16];
extern int depth;

/* Adds the calling function's return address to path[]. */
#define enter()		(path[depth++] = (__u64)__builtin_return_address(0))

/*
 * Whether stack has all of path[] after its first @skip frames.  Unless @first is 0, the
 * first frame must be @first.
 */
bool follows_path(int skip, __u64 first);

/* Causes a sample, whose pc it leaves in leaf_pc. */
void leaf(void);
extern __u64 leaf_pc;

/* Sends the caller a SIGTRAP. */
void interrupted(void);
/* A SIGTRAP handler that is interrupted by a second SIGTRAP, and then calls leaf(). */
void handler(int sig, siginfo_t *info, ucontext_t *context);
/* A signal handler that only adds the interrupted pc to path[]. */
void note_context(int sig, siginfo_t *info, ucontext_t *context);

/*
 * Starts a child that calls @fn(@a, @b), and stops it at the first instruction of @fn.
 * Adds the return address of that call to path[], and opens rec for the child.
 */
pid_t start_stepping(void *fn, long a, void *b);
/* Runs one instruction of @child.  Sets @before and stack to the state before it. */
bool step(pid_t child, struct regs *before);

#endif /* SELFTESTS_UNWIND_FRAMES_H */
