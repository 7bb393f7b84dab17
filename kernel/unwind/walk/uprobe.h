/* SPDX-License-Identifier: GPL-2.0 */
/* Hides from a walk what uprobes do to a task's pc and return addresses. */
#ifndef _KERNEL_UNWIND_UPROBE_H
#define _KERNEL_UNWIND_UPROBE_H

#include <linux/sched.h>
#include <linux/unwind_arch.h>

int __unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame);

/**
 * unwind_uprobe_fix - make a frame what it would be with no probes
 * @reader: The walk's reader.
 * @frame: If it is in a single-step slot, it is put back in the probed function.  If it
 *	is in the uretprobe trampoline, it is put in the probed function's caller.
 *
 * Context: That of @reader.
 * Return: 0, or -ENOENT if the real address cannot be found.
 */
static inline int unwind_uprobe_fix(struct unwind_reader *reader, struct unwind_frame *frame)
{
#ifdef CONFIG_UPROBES
	if (unlikely(READ_ONCE(reader->task->utask)))
		return __unwind_uprobe_fix(reader, frame);
#endif
	return 0;
}

#endif /* _KERNEL_UNWIND_UPROBE_H */
