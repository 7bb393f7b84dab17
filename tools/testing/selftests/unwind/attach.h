/* SPDX-License-Identifier: GPL-2.0 */
/* attach_libdw() lets libdw unwind a stopped tracee of one thread.  It returns 0 or -1. */
#ifndef SELFTESTS_UNWIND_ATTACH_H
#define SELFTESTS_UNWIND_ATTACH_H

#include <elfutils/libdwfl.h>

#ifdef __aarch64__
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* Before 0.193, libdw knows nothing of signed addresses.  So it gets to see none. */
static Dwarf_Word signature_bits;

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

static bool give_registers(Dwfl_Thread *thread, void *pid)
{
	Dwarf_Word regs[34];

	if (ptrace(PTRACE_GETREGSET, (long)pid, NT_PRSTATUS, &(struct iovec) { regs, sizeof(regs) }))
		return false;
	regs[30] &= ~signature_bits;
	dwfl_thread_state_register_pc(thread, regs[32]);
	return dwfl_thread_state_registers(thread, 0, 32, regs);
}

static int attach_libdw(Dwfl *dwfl, pid_t pid)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = only_thread,
		.memory_read = read_unsigned,
		.set_initial_registers = give_registers,
	};
	Dwarf_Word masks[2];

	if (!ptrace(PTRACE_GETREGSET, pid, NT_ARM_PAC_MASK, &(struct iovec) { masks, sizeof(masks) }))
		signature_bits = masks[1];
	return dwfl_attach_state(dwfl, NULL, pid, &callbacks, (void *)(long)pid) ? 0 : -1;
}
#else
static int attach_libdw(Dwfl *dwfl, pid_t pid)
{
	return dwfl_linux_proc_attach(dwfl, pid, true) ? -1 : 0;
}
#endif

#endif /* SELFTESTS_UNWIND_ATTACH_H */
