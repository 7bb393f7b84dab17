// SPDX-License-Identifier: GPL-2.0
/* Hides from a walk what uprobes do to a task's pc and return addresses. */
#include <linux/sched.h>
#include <linux/uprobes.h>

#include <asm/unwind_user.h>

#include "internal.h"

static const struct sframe_abi abi = UNWIND_USER_SFRAME_ABI;

/* The probed call that was entered with @sp.  longjmp() leaves dead ones in the list. */
static struct return_instance *find_call(struct uprobe_task *utask, unsigned long sp)
{
	struct return_instance *call = utask->return_instances;

	while (call && call->stack != sp)
		call = call->next;
	return call;
}

/*
 * Makes @frame what it would be with no probes: back in the probed function if it
 * is in a single-step slot, and in the caller if in the return trampoline.
 * Returns -ENOENT if there is no telling.
 */
int __unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame)
{
	struct uprobe_task *utask = reader->task->utask;
	unsigned long sp, trampoline = uprobe_get_trampoline_vaddr();
	struct return_instance *call = NULL;
	struct unwind_uretprobe state;

	if (frame->exact && utask->active_uprobe && frame->pc == utask->xol_vaddr) {
		frame->pc = utask->vaddr;
		return 0;
	}
	if (frame->pc < trampoline ||
	    !arch_unwind_user_uretprobe(frame, frame->pc - trampoline, &state))
		return 0;

	sp = frame->regs[abi.sp] + state.pushed;
	if (state.pending)
		call = find_call(utask, sp - state.popped);
	if (call)
		frame->pc = call->orig_ret_vaddr;
	else if (!state.on_stack || reader->read(reader, &frame->pc, sp - sizeof(frame->pc),
						 sizeof(frame->pc), UNWIND_MEMORY_STACK))
		return -ENOENT;
	frame->regs[abi.sp] = sp;
	return 0;
}
