/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of code.S. Each has the frame that arch.h describes, and fills CODE_SLOT bytes. */
#ifndef SELFTESTS_UNWIND_CODE_H
#define SELFTESTS_UNWIND_CODE_H

#define CODE_SLOT	64
#define CODE_FRAME	48
#define CHAIN_KINDS	16

#ifndef __ASSEMBLER__

/* Four functions for a file without a table.  Three make a system call, and one calls the first. */
extern const char side_code[];

/* Makes trigger()'s system call with no frame pointer, and returns its return address. */
extern const char jit_code[CODE_SLOT];
extern const int jit_after_syscall;

/* Sets a frame pointer, and calls its second argument. */
extern const char caller_code[CODE_SLOT];
extern const int caller_after_call;

/*
 * Pairs of functions, each pair with a frame 16 bytes larger than the previous pair's.  The
 * first of a pair calls whatever function lies CODE_SLOT bytes after it, and the second makes
 * trigger()'s system call.
 */
extern const char chain_code[CHAIN_KINDS][2][CODE_SLOT];
extern const int chain_after_call, chain_after_syscall;

/*
 * Causes a sample.  If @forge is not 0, the function's saved return address is replaced, for
 * the time of the sample, with the sampled pc and its top bit set.  On arm64, which ignores the
 * top byte of an address, it is replaced with the pc's complement.
 */
void sample_with_forged_return(long forge);

#endif /* __ASSEMBLER__ */
#endif /* SELFTESTS_UNWIND_CODE_H */
