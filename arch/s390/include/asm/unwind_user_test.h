/* SPDX-License-Identifier: GPL-2.0 */
/* What kernel/unwind/registry/registry_test.c needs of the architecture. */
#ifndef _ASM_S390_UNWIND_USER_TEST_H
#define _ASM_S390_UNWIND_USER_TEST_H

#include <linux/processor.h>

#include <asm-generic/unwind_user_test.h>

/* User code that increments a register in an endless loop: "1: aghi %r3,1; j 1b" */
static const u8 arch_test_loop[] = { 0xa7, 0x3b, 0x00, 0x01, 0xa7, 0xf4, 0xff, 0xfe };

static inline unsigned long arch_test_loop_count(const struct pt_regs *regs)
{
	return regs->gprs[3];
}

static inline void arch_test_set_regs(struct pt_regs *regs, unsigned long pc, unsigned long fp)
{
	start_thread(regs, pc, fp);
	regs->gprs[11] = fp;
}

#endif /* _ASM_S390_UNWIND_USER_TEST_H */
