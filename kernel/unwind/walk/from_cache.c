// SPDX-License-Identifier: GPL-2.0
/* A walk that uses only the cache's fast path, and so is quick and safe in any context. */
#include <linux/sched.h>
#include <linux/unwind_walk.h>

#include "cached.h"

/**
 * unwind_user_walk_cached - walk the stack of current, as far as the rule cache knows it
 * @regs: The user registers of current, which must have an mm.
 * @trace: Takes the frames, innermost first.  Its make_room() is not used, and its room
 *	must not be 0.
 *
 * Context: Any in which RCU is watching.  Never faults, allocates or takes a lock.
 * Return: Whether the stack is whole, and each frame proven.  unwind_user_walk() would then
 * give the same frames.
 */
bool unwind_user_walk_cached(const struct pt_regs *regs, struct unwind_trace *trace)
{
	struct unwind_reader reader = { .task = current, .mm = current->mm };
	struct unwind_cache_cursor cursor __uninitialized;
	struct unwind_frame frame __uninitialized;
	u64 entry;

	/*
	 * No uprobe fixup is needed: a pc that uprobes have changed has no cache entry, so the
	 * walk just fails there.
	 */
	arch_unwind_user_start(&frame, &reader, regs);
	trace->ips[0] = frame.pc;
	trace->nr = 1;
	trace->nr_sure = UINT_MAX;
	if (unwind_is_new_thread(&reader, &frame))
		return false;

	cursor.generation = unwind_cached_generation(&reader);
	entry = unwind_cache_fast_path(&cursor, &reader, &frame, trace);
	return trace->nr_sure >= trace->nr && unwind_cached_is_outermost(&reader, &frame, entry);
}
