/* SPDX-License-Identifier: GPL-2.0 */
/* The constants here are described in <linux/unwind_arch.h>. */
#ifndef _ASM_X86_UNWIND_WALK_H
#define _ASM_X86_UNWIND_WALK_H

#include <linux/bits.h>
#include <linux/sframe.h>

#include <asm-generic/unwind_walk_untagged.h>

#define UNWIND_USER_SFRAME_ABI		SFRAME_ABI_X86_64
#define UNWIND_USER_HAS_LINK		0
#define UNWIND_USER_HAS_RECORD		1
#define UNWIND_USER_RECORD_BELOW_SP	0
#define UNWIND_USER_START_STACK		16

/* By DWARF number: rax, rdx, rcx, rsi, rdi and r8 to r11. */
#define UNWIND_USER_SCRATCH_REGS	(GENMASK(2, 0) | GENMASK(5, 4) | GENMASK(11, 8))

#endif /* _ASM_X86_UNWIND_WALK_H */
