// SPDX-License-Identifier: GPL-2.0
/* Hides from a walk what uprobes do to a task's pc and return addresses. */
#include <linux/sched.h>
#include <linux/unwind_deferred.h>
#include <linux/uprobes.h>

#include <asm/unwind_user.h>

#include "internal.h"

/**
 * struct lookup - a question to a task's uprobe state
 * @key: An address in a single-step slot, or the stack pointer of a call.
 * @floor: That stack pointer may be above @key.
 * @pc: The real address, or 0.
 */
struct lookup {
	unsigned long	key;
	bool		floor;
	unsigned long	pc;
};

static void find_stepped(struct task_struct *task, void *data)
{
	struct uprobe_task *utask = task->utask;
	struct lookup *lookup = data;

	/* After the step the pc is past the instruction, as is the return address of a call. */
	if (utask && utask->active_uprobe &&
	    lookup->key - utask->xol_vaddr <= UPROBE_XOL_SLOT_BYTES)
		lookup->pc = utask->vaddr + (lookup->key - utask->xol_vaddr);
}

/* By its stack pointer, since longjmp() leaves dead calls in the list. */
static void find_call(struct task_struct *task, void *data)
{
	struct return_instance *call = task->utask ? task->utask->return_instances : NULL;
	struct lookup *lookup = data;

	for (; call && !lookup->pc; call = call->next) {
		unsigned long sp = arch_unwind_user_address(call->stack);

		if (lookup->floor ? sp >= lookup->key : sp == lookup->key)
			lookup->pc = arch_unwind_user_address(call->orig_ret_vaddr);
	}
}

static unsigned long look_up(struct unwind_reader *reader, const struct unwind_frame *frame,
			     void (*find)(struct task_struct *task, void *data), unsigned long key)
{
	struct lookup lookup = { .key = key, .floor = !(frame->known & BIT(abi.sp)) };

	/* The task frees that state without a thought for others. */
	if (reader->outside)
		unwind_call_pinned(reader->task, find, &lookup);
	else
		find(reader->task, &lookup);
	return lookup.pc;
}

/*
 * Makes @frame what it would be with no probes: back in the probed function if it
 * is in a single-step slot, and in the caller if in the return trampoline.
 * Returns -ENOENT if there is no telling.
 */
int __unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame)
{
	unsigned long sp, pc, trampoline = uprobe_mm_trampoline_vaddr(reader->mm);
	struct unwind_uretprobe state;

	/* The slots follow the trampoline, in one page. */
	if (frame->pc < trampoline || frame->pc - trampoline > PAGE_SIZE)
		return 0;
	pc = look_up(reader, frame, find_stepped, frame->pc);
	if (pc) {
		frame->pc = pc;
		return 0;
	}
	if (!arch_unwind_user_uretprobe(frame, frame->pc - trampoline, &state))
		return 0;

	sp = frame->regs[abi.sp] + state.pushed;
	if (state.pending)
		pc = look_up(reader, frame, find_call, sp - state.popped);
	if (pc)
		frame->pc = pc;
	else if (!state.on_stack || reader->read(reader, &frame->pc, sp - sizeof(frame->pc),
						 sizeof(frame->pc), UNWIND_MEMORY_STACK))
		return -ENOENT;
	frame->regs[abi.sp] = sp;
	if (UNWIND_USER_HAS_LINK)
		frame->regs[abi.link] = frame->pc;
	return 0;
}
