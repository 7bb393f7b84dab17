/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_UNWIND_REMOTE_READER_H
#define _KERNEL_UNWIND_REMOTE_READER_H

#include <linux/unwind_walk.h>

void unwind_reader_init_remote(struct unwind_reader *reader, struct task_struct *task,
			       struct mm_struct *mm, u64 wait_limit_ns);

#endif /* _KERNEL_UNWIND_REMOTE_READER_H */
