/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __ASM_UNWIND_USER_H
#define __ASM_UNWIND_USER_H

#include <linux/bits.h>
#include <linux/sframe.h>

#include <asm/cpufeature.h>
#include <asm/memory.h>
#include <asm/sysreg.h>

#define UNWIND_USER_SFRAME_ABI		SFRAME_ABI_ARM64
#define UNWIND_USER_HAS_LINK		1
#define UNWIND_USER_HAS_RECORD		1
/* As in Go */
#define UNWIND_USER_RECORD_BELOW_SP	8
#define UNWIND_USER_START_STACK		16
#define UNWIND_USER_SCRATCH_REGS	GENMASK(18, 0)

/*
 * Drops a tag and a signature.  Bit 55 stays, so a kernel address does not become a
 * user's.  A table need not be asked: a signed address outlives the row that says so.
 */
static __always_inline unsigned long arch_unwind_user_address(unsigned long word)
{
	return word & (BIT(55) | (BIT(vabits_actual) - 1));
}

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

#endif /* __ASM_UNWIND_USER_H */
