/* SPDX-License-Identifier: GPL-2.0 */
/* The architecture's SFrame ABI, and the DWARF numbers of its special registers. */
#ifndef _KERNEL_UNWIND_ABI_H
#define _KERNEL_UNWIND_ABI_H

#include <linux/sframe.h>
#include <linux/unwind_arch.h>

#include <asm/unwind_walk.h>

/* Each file has its own copy, so that the compiler can treat the fields as constants. */
static const struct sframe_abi unwind_abi __maybe_unused = UNWIND_USER_SFRAME_ABI;

#define UNWIND_SP	(unwind_abi.sp)
#define UNWIND_FP	(unwind_abi.fp)
#define UNWIND_LINK	(unwind_abi.link)

/* Whether the frame pointer @fp can point to a frame record in a frame that begins at @sp */
static __always_inline bool unwind_fp_is_plausible(unsigned long fp, unsigned long sp,
						   unsigned int word_size)
{
	return fp >= sp && !(fp & (word_size - 1));
}

#endif /* _KERNEL_UNWIND_ABI_H */
