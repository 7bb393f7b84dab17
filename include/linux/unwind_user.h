/* SPDX-License-Identifier: GPL-2.0 */
/* Walking a user stack now.  Tracers want <linux/unwind_deferred.h>. */
#ifndef _LINUX_UNWIND_USER_H
#define _LINUX_UNWIND_USER_H

#include <linux/types.h>
#include <linux/unwind_rule.h>
#include <uapi/linux/unwind_user.h>

struct mm_struct;
struct pt_regs;
struct task_struct;

/**
 * enum unwind_memory - what a walk expects to find at an address
 * @UNWIND_MEMORY_STACK: A word that the task has stored, unless the walk is astray.
 * @UNWIND_MEMORY_TABLE: A table that the task has named, and may never have touched.
 */
enum unwind_memory {
	UNWIND_MEMORY_STACK,
	UNWIND_MEMORY_TABLE,
};

/**
 * struct unwind_reader - one walk's access to a task's memory
 * @read: Copies from the task's address space.  Returns 0 or a negative error.
 * @task: The task.  The caller keeps it and @mm alive.
 * @mm: Its address space.
 * @may_sleep: If false, the walk uses only what is resident.
 * @may_await_tables: The walk may also wait for a tracer to supply a side table.
 * @faults_left: How many more times the walk may wait for a page.
 * @work_left: How many more bytes of tables the walk may read.
 */
struct unwind_reader {
	int	(*read)(struct unwind_reader *reader, void *dst, unsigned long addr,
			size_t len, enum unwind_memory what);
	struct task_struct	*task;
	struct mm_struct	*mm;
	bool			may_sleep;
	bool			may_await_tables;
	unsigned int		faults_left;
	size_t			work_left;
};

void unwind_reader_init_current(struct unwind_reader *reader, bool may_sleep);

/**
 * struct unwind_frame - what a walk knows of one frame
 * @regs: By DWARF number.
 * @known: A bit for each of @regs that has a value.
 * @pc: Where the frame's function is at.
 * @word_size: The size of a saved register or return address, in bytes.
 * @exact: @pc is the next instruction to run, not a return address.
 */
struct unwind_frame {
	unsigned long	regs[UNWIND_NR_REGS];
	unsigned long	known;
	unsigned long	pc;
	unsigned int	word_size;
	bool		exact;
};

/**
 * typedef unwind_consume_t - takes one frame of a walk
 * @data: As passed to unwind_user().
 * @ip: The pc for the first frame, then each return address.
 * @guessed: Whether this frame was reached through a frame pointer.
 *
 * Return: 0 to go on, or the &enum unwind_user_end with which to stop.
 */
typedef int (*unwind_consume_t)(void *data, unsigned long ip, bool guessed);

enum unwind_user_end unwind_user(struct unwind_reader *reader, const struct pt_regs *regs,
				 unwind_consume_t consume, void *data);

const char *unwind_user_end_name(enum unwind_user_end end);

#endif /* _LINUX_UNWIND_USER_H */
