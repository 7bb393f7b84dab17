/* SPDX-License-Identifier: GPL-2.0 */
/* attach_libdw() lets libdw unwind a stopped tracee of one thread.  It returns 0 or -1. */
#ifndef SELFTESTS_UNWIND_ATTACH_H
#define SELFTESTS_UNWIND_ATTACH_H

#include <elfutils/libdwfl.h>

#ifdef __x86_64__
static int attach_libdw(Dwfl *dwfl, pid_t pid)
{
	return dwfl_linux_proc_attach(dwfl, pid, true) ? -1 : 0;
}
#else
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/*
 * The bits of a return address that hold arm64's pointer authentication code.  libdw before
 * 0.193 does not strip these bits, so this file does.
 */
static Dwarf_Word signature_bits;

static bool get_regset(void *pid, int set, Dwarf_Word *words, size_t size)
{
	return !ptrace(PTRACE_GETREGSET, (long)pid, set, &(struct iovec) { words, size });
}

#ifdef __aarch64__
static bool give_registers(Dwfl_Thread *thread, void *pid)
{
	Dwarf_Word masks[2], regs[34];

	if (!get_regset(pid, NT_PRSTATUS, regs, sizeof(regs)))
		return false;
	if (get_regset(pid, NT_ARM_PAC_MASK, masks, sizeof(masks)))
		signature_bits = masks[1];
	regs[30] &= ~signature_bits;
	dwfl_thread_state_register_pc(thread, regs[32]);
	return dwfl_thread_state_registers(thread, 0, 32, regs);
}
#else
/*
 * Gives libdw the s390x registers.  ptrace lists the floating-point registers as f0, f1, f2...,
 * but DWARF numbers them in the order f0, f2, f4, f6, f1, f3, f5, f7.
 */
static bool give_registers(Dwfl_Thread *thread, void *pid)
{
	Dwarf_Word regs[2 + 16 + 8], control_and_fprs[1 + 8];

	if (!get_regset(pid, NT_PRSTATUS, regs, sizeof(regs)) ||
	    !get_regset(pid, NT_PRFPREG, control_and_fprs, sizeof(control_and_fprs)))
		return false;
	for (int i = 0; i < 4; i++) {
		regs[2 + 16 + i] = control_and_fprs[1 + 2 * i];
		regs[2 + 20 + i] = control_and_fprs[2 + 2 * i];
	}
	dwfl_thread_state_register_pc(thread, regs[1]);
	return dwfl_thread_state_registers(thread, 0, 24, regs + 2);
}
#endif

static pid_t only_thread(Dwfl *dwfl, void *pid, void **thread)
{
	if (*thread)
		return 0;
	*thread = pid;
	return (long)pid;
}

static bool read_unsigned(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word, void *pid)
{
	errno = 0;
	*word = ptrace(PTRACE_PEEKDATA, (long)pid, addr, 0) & ~signature_bits;
	return !errno;
}

static int attach_libdw(Dwfl *dwfl, pid_t pid)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = only_thread,
		.memory_read = read_unsigned,
		.set_initial_registers = give_registers,
	};

	return dwfl_attach_state(dwfl, NULL, pid, &callbacks, (void *)(long)pid) ? 0 : -1;
}
#endif /* __x86_64__ */

#endif /* SELFTESTS_UNWIND_ATTACH_H */
