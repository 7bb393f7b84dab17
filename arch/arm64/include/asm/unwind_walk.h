/* SPDX-License-Identifier: GPL-2.0 */
/* The constants here are described in <linux/unwind_arch.h>. */
#ifndef __ASM_UNWIND_WALK_H
#define __ASM_UNWIND_WALK_H

#include <linux/bits.h>
#include <linux/sframe.h>

#include <asm/cpufeature.h>
#include <asm/memory.h>
#include <asm/sysreg.h>

#define UNWIND_USER_SFRAME_ABI		SFRAME_ABI_ARM64
#define UNWIND_USER_HAS_LINK		1
#define UNWIND_USER_HAS_RECORD		1
/* Go saves the frame pointer in the word below the stack pointer. */
#define UNWIND_USER_RECORD_BELOW_SP	8
#define UNWIND_USER_START_STACK		16
#define UNWIND_USER_SCRATCH_REGS	GENMASK(18, 0)

/*
 * Clears the memory tag and the pointer authentication code.  Bit 55 stays, so that a kernel
 * address cannot turn into a user address.  Every address is stripped, whatever the table says,
 * because an address can still be signed at a pc beyond the rows that mark it as signed.
 */
static __always_inline unsigned long arch_unwind_user_address(unsigned long word)
{
	return word & (BIT(55) | (BIT(vabits_actual) - 1));
}

/* While PSTATE.TCO (tag check override) is set, MTE ignores a mismatched tag. */
#define UNWIND_SYS_TCO			sys_reg(3, 3, 4, 2, 7)

static __always_inline bool arch_unwind_user_stop_tag_checks(void)
{
	if (!system_supports_mte() || read_sysreg_s(UNWIND_SYS_TCO))
		return false;
	asm volatile(SET_PSTATE_TCO(1) : : : "memory");
	return true;
}

static __always_inline void arch_unwind_user_resume_tag_checks(bool checked)
{
	if (checked)
		asm volatile(SET_PSTATE_TCO(0) : : : "memory");
}

#endif /* __ASM_UNWIND_WALK_H */
