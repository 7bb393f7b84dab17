/* SPDX-License-Identifier: GPL-2.0 */
/* The program that step_test steps through.  It checks main() and each step_*(). */
#ifndef SELFTESTS_UNWIND_STEP_PROG_H
#define SELFTESTS_UNWIND_STEP_PROG_H

/* step_lib.c */
long step_lib_call(long (*callback)(long), long n);
long step_lib_leaf(long n);

/* step_ARCH.S */
void step_breakpoint(void);
_Noreturn void step_exit(long status);
void step_handwritten(long (*callback)(long));

#endif /* SELFTESTS_UNWIND_STEP_PROG_H */
