/* SPDX-License-Identifier: GPL-2.0 */
/* The search for a file's table among the suppliers of a process. */
#ifndef _KERNEL_UNWIND_SIDE_SEARCH_H
#define _KERNEL_UNWIND_SIDE_SEARCH_H

#include <linux/fs.h>
#include <linux/sched.h>

#include "parts.h"
#include "supplier.h"
#include "table.h"

/**
 * struct side_search - one pass over the suppliers of a process, for one file
 * @task: The thread that has @file mapped.
 * @mm: The address space of @task.
 * @file: The file whose table is wanted.
 * @part: The index of the part of @file whose partial table would be enough, or %SIDE_NO_PART.
 * @table: Result: the first table found.  It has a reference, unless @atomic is set.
 * @is_part: Result: @table is for that part alone.
 * @atomic: Queue no request, and skip the suppliers that need a security module's approval.
 * @may_wait: The caller could wait for an answer, so @awaited is wanted.
 * @remote: The search is for a remote walk, so a tracer would wait instead of @task.
 * @early: @file has only just been mapped.  Only suppliers with UNWIND_SIDE_EARLY count.
 * @for_layout: Search only the suppliers that may still give an interpreter layout for @file.
 * @awaited: Result: the first supplier that is worth waiting for, with a reference.
 * @provisional: Result: a supplier that takes precedence over @table has yet to answer.
 */
struct side_search {
	struct task_struct	*task;
	struct mm_struct	*mm;
	struct file		*file;
	unsigned long		part;
	struct side_table	*table;
	bool			is_part;
	bool			atomic;
	bool			may_wait;
	bool			remote;
	bool			early;
	bool			for_layout;
	struct unwind_supplier	*awaited;
	bool			provisional;
};

bool side_is_worth_waiting(const struct unwind_supplier *supplier, bool attached, bool remote);
void side_search_all(struct side_search *search);

#endif /* _KERNEL_UNWIND_SIDE_SEARCH_H */
