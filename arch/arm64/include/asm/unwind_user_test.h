/* SPDX-License-Identifier: GPL-2.0 */
/* What kernel/unwind/registry/registry_test.c needs of the architecture. */
#ifndef __ASM_UNWIND_USER_TEST_H
#define __ASM_UNWIND_USER_TEST_H

#include <linux/processor.h>

#include <asm-generic/unwind_user_test.h>

/* User code that increments a register in an endless loop: "1: add x0, x0, #1; b 1b" */
static const u8 arch_test_loop[] = { 0x00, 0x04, 0x00, 0x91, 0xff, 0xff, 0xff, 0x17 };

static inline unsigned long arch_test_loop_count(const struct pt_regs *regs)
{
	return regs->regs[0];
}

static inline void arch_test_set_regs(struct pt_regs *regs, unsigned long pc, unsigned long fp)
{
	start_thread(regs, pc, fp);
	regs->regs[29] = fp;
}

#endif /* __ASM_UNWIND_USER_TEST_H */
