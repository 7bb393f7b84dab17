/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_S390_UNWIND_USER_H
#define _ASM_S390_UNWIND_USER_H

#include <linux/bits.h>
#include <linux/sframe.h>

#include <asm-generic/unwind_user_untagged.h>

#define UNWIND_USER_SFRAME_ABI		SFRAME_ABI_S390X
#define UNWIND_USER_HAS_LINK		1
#define UNWIND_USER_HAS_RECORD		0
#define UNWIND_USER_RECORD_BELOW_SP	0
/* A register save area, and a few arguments */
#define UNWIND_USER_START_STACK		192
#define UNWIND_USER_SCRATCH_REGS	GENMASK(5, 0)

#endif /* _ASM_S390_UNWIND_USER_H */
