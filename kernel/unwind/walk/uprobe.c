// SPDX-License-Identifier: GPL-2.0
/* Hides from a walk what uprobes do to a task's pc and return addresses. */
#include <linux/uprobes.h>

#include "../access/reader.h"
#include "uprobe.h"

/**
 * struct probe_search - a search in a task's uprobe state for a real address
 * @key: An address in a single-step slot, or the stack pointer of a probed call.
 * @lower_bound: The stack pointer of the call may be above @key.
 * @pc: Set to the real address, if it is found.
 */
struct probe_search {
	unsigned long	key;
	bool		lower_bound;
	unsigned long	pc;
};

static void find_stepped(struct task_struct *task, void *data)
{
	struct uprobe_task *utask = task->utask;
	struct probe_search *search = data;

	/*
	 * Include the address just past the slot.  The pc is there after the single step, and
	 * so is the return address of a stepped call.
	 */
	if (utask && utask->active_uprobe &&
	    search->key - utask->xol_vaddr <= UPROBE_XOL_SLOT_BYTES)
		search->pc = utask->vaddr + (search->key - utask->xol_vaddr);
}

/* Matches a probed call by its stack pointer, since longjmp() leaves dead calls in the list. */
static void find_call(struct task_struct *task, void *data)
{
	struct return_instance *call = task->utask ? task->utask->return_instances : NULL;
	struct probe_search *search = data;

	for (; call && !search->pc; call = call->next) {
		unsigned long sp = arch_unwind_user_address(call->stack);

		if (search->lower_bound ? sp >= search->key : sp == search->key)
			search->pc = arch_unwind_user_address(call->orig_ret_vaddr);
	}
}

static unsigned long search_task(struct unwind_reader *reader, const struct unwind_frame *frame,
				 void (*find)(struct task_struct *task, void *data),
				 unsigned long key)
{
	struct probe_search search = {
		.key = key,
		.lower_bound = !(frame->known & BIT(UNWIND_SP)),
	};

	/* A task changes and frees its uprobe state with no lock, so it must not run meanwhile. */
	if (unwind_is_remote(reader)) {
		reader->ops->call_on_task(reader->task, find, &search);
		return search.pc;
	}
	find(reader->task, &search);
	return search.pc;
}

int __unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame)
{
	unsigned long sp, pc, trampoline = uprobe_mm_trampoline_vaddr(reader->mm);
	struct unwind_uretprobe state;

	/* The single-step slots follow the trampoline, within the same page. */
	if (frame->pc < trampoline || frame->pc - trampoline > PAGE_SIZE)
		return 0;
	pc = search_task(reader, frame, find_stepped, frame->pc);
	if (pc) {
		frame->pc = pc;
		return 0;
	}
	if (!arch_unwind_user_uretprobe(frame, frame->pc - trampoline, &state))
		return 0;

	sp = frame->regs[UNWIND_SP] + state.pushed;
	if (state.pending)
		pc = search_task(reader, frame, find_call, sp - state.popped);
	if (pc)
		frame->pc = pc;
	else if (!state.on_stack ||
		 unwind_read_stack(reader, &frame->pc, sp - sizeof(frame->pc), sizeof(frame->pc)))
		return -ENOENT;
	frame->regs[UNWIND_SP] = sp;
	if (UNWIND_USER_HAS_LINK)
		frame->regs[UNWIND_LINK] = frame->pc;
	return 0;
}
