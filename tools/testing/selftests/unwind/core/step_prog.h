/* SPDX-License-Identifier: GPL-2.0 */
/* The program that step_test steps through.  The test checks main() and each step_*(). */
#ifndef SELFTESTS_UNWIND_STEP_PROG_H
#define SELFTESTS_UNWIND_STEP_PROG_H

/* Defined in step_lib.c. */
long step_lib_call(long (*callback)(long), long n);
long step_lib_leaf(long n);

/* Defined in the architecture's step.S. */
void step_breakpoint(void);
_Noreturn void step_exit(long status);
void step_handwritten(long (*callback)(long));

#endif /* SELFTESTS_UNWIND_STEP_PROG_H */
