/* SPDX-License-Identifier: GPL-2.0 */
/* What code.S has.  Each function has the frame that arch.h describes, and takes a slot. */
#ifndef SELFTESTS_UNWIND_CODE_H
#define SELFTESTS_UNWIND_CODE_H

#define CODE_SLOT	64
#define CODE_FRAME	48
#define CHAIN_KINDS	16

#ifndef __ASSEMBLER__

/* The contents of a file of code: a function for each enum entry. */
extern const char side_code[];

/* Makes trigger()'s system call with no frame pointer, and returns its return address. */
extern const char jit_code[CODE_SLOT];
extern const int jit_after_syscall;

/* Sets a frame pointer, and calls its second argument. */
extern const char caller_code[CODE_SLOT];
extern const int caller_after_call;

/*
 * Each kind has 16 bytes more of frame.  The first of a pair calls the next slot, and the
 * second makes trigger()'s system call.
 */
extern const char chain_code[CHAIN_KINDS][2][CODE_SLOT];
extern const int chain_after_call, chain_after_syscall;

/* Takes a sample with the complement of its pc as its return address, if @forge. */
void sample_with_forged_return(long forge);

#endif /* __ASSEMBLER__ */
#endif /* SELFTESTS_UNWIND_CODE_H */
