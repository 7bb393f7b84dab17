/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that stock_subject.c and its libraries, built from stock_calls.c, share. */
#ifndef SELFTESTS_UNWIND_BPF_STOCK_SUBJECT_H
#define SELFTESTS_UNWIND_BPF_STOCK_SUBJECT_H

#include <stdbool.h>

typedef void (*step_t)(void);

/* Each library has this function.  It makes calls of random kinds, down to a page fault. */
void take_step(void);

/* The letter for the next kind of call.  It is a capital once the stack is deep enough. */
char next_kind(void);
/* The take_step() of either library. */
step_t any_library(void);
/* The top of a stack that is not in use: if possible, one that is @near the last. */
char *any_stack(bool near);
/* Makes @step the handler of the next SIGTRAP. */
void handle_trap(step_t step, bool on_other_stack);
/* Sends the test the expected stack, and waits for its reply.  Returns the page to fault on. */
char *report(void **ips, long nr);

/* Calls @step on the stack whose top is @top.  Defined in stock_switch.S. */
void call_on_stack(step_t step, char *top);
/* A signal handler that enlarges its signal frame, as an arm64 extra context would. */
void widen_frame(void);

#endif /* SELFTESTS_UNWIND_BPF_STOCK_SUBJECT_H */
