/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Simulated NMIs for the KUnit tests, on an architecture where software cannot send a real
 * one.  The handler runs in NMI context, but cannot interrupt code that has interrupts off.
 */
#ifndef _ASM_GENERIC_UNWIND_USER_TEST_H
#define _ASM_GENERIC_UNWIND_USER_TEST_H

#include <linux/hardirq.h>
#include <linux/irq_work.h>

#include <asm/irq_regs.h>

/* The test defines this handler, which returns whether the test had sent the NMI. */
static bool test_nmi(struct pt_regs *regs);

static void arch_test_nmi_handler(struct irq_work *work)
{
	nmi_enter();
	test_nmi(get_irq_regs());
	nmi_exit();
}

static struct irq_work arch_test_nmi_work = IRQ_WORK_INIT_HARD(arch_test_nmi_handler);

static inline int arch_test_nmi_begin(void)
{
	return 0;
}

static inline void arch_test_nmi_end(void)
{
	irq_work_sync(&arch_test_nmi_work);
}

static inline void arch_test_nmi_send(unsigned int cpu)
{
	irq_work_queue_on(&arch_test_nmi_work, cpu);
}

#endif /* _ASM_GENERIC_UNWIND_USER_TEST_H */
