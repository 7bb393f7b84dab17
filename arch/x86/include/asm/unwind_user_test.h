/* SPDX-License-Identifier: GPL-2.0 */
/* What kernel/unwind/registry/registry_test.c needs of the architecture. */
#ifndef _ASM_X86_UNWIND_USER_TEST_H
#define _ASM_X86_UNWIND_USER_TEST_H

#include <linux/processor.h>

#include <asm/apic.h>
#include <asm/nmi.h>

/* User code that increments a register in an endless loop: "1: inc %rax; jmp 1b" */
static const u8 arch_test_loop[] = { 0x48, 0xff, 0xc0, 0xeb, 0xfb };

static inline unsigned long arch_test_loop_count(const struct pt_regs *regs)
{
	return regs->ax;
}

static inline void arch_test_set_regs(struct pt_regs *regs, unsigned long pc, unsigned long fp)
{
	start_thread(regs, pc, fp);
	regs->bp = fp;
}

/* The test defines this handler, which returns whether the test had sent the NMI. */
static bool test_nmi(struct pt_regs *regs);

static int arch_test_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	return test_nmi(regs) ? NMI_HANDLED : NMI_DONE;
}

static inline int arch_test_nmi_begin(void)
{
	return register_nmi_handler(NMI_LOCAL, arch_test_nmi_handler, 0, "unwind_test");
}

static inline void arch_test_nmi_end(void)
{
	unregister_nmi_handler(NMI_LOCAL, "unwind_test");
}

static inline void arch_test_nmi_send(unsigned int cpu)
{
	guard(preempt)();
	__apic_send_IPI(cpu, NMI_VECTOR);
}

#endif /* _ASM_X86_UNWIND_USER_TEST_H */
