/* SPDX-License-Identifier: GPL-2.0 */
/* The constants here are described in <linux/unwind_arch.h>. */
#ifndef _ASM_S390_UNWIND_WALK_H
#define _ASM_S390_UNWIND_WALK_H

#include <linux/bits.h>
#include <linux/sframe.h>

#include <asm-generic/unwind_walk_untagged.h>

#define UNWIND_USER_SFRAME_ABI		SFRAME_ABI_S390X
#define UNWIND_USER_HAS_LINK		1
#define UNWIND_USER_HAS_RECORD		0
#define UNWIND_USER_RECORD_BELOW_SP	0
/* Entry code allocates the 160-byte register save area, and room for a few arguments. */
#define UNWIND_USER_START_STACK		192
#define UNWIND_USER_SCRATCH_REGS	GENMASK(5, 0)

#endif /* _ASM_S390_UNWIND_WALK_H */
