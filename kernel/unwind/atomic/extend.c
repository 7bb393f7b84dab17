// SPDX-License-Identifier: GPL-2.0
/* Extending an incomplete stack with the frames that perf's frame-pointer walker has found. */
#include <linux/mm_types.h>
#include <linux/nospec.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <linux/unwind_immediate.h>

#include <asm/tlb.h>

#include "../abi.h"
#include "reader.h"

/*
 * In this file, "the chain" is the list of frames from perf's walker.  Once this many of its
 * frames in a row are not among the walk's frames, the chain is taken to have passed the point
 * at which the walk stopped.
 */
#define MAX_MISSES	4
/*
 * Bounds the time of count_shared(), which passes over all of the walk's frames for each frame
 * that it cannot match.  Stacks of perf's default depth, 127, never reach this limit.
 */
#define MAX_COMPARISONS	SZ_32K

/*
 * Matches the frames of @chain against those of @ips, in order.  Returns the index in @chain
 * just after the last frame that matches, which is where the new frames begin.
 */
static unsigned int count_shared(const unsigned long *ips, unsigned int nr,
				 const unsigned long *chain, unsigned int nr_chain)
{
	unsigned int link, i, next, shared = 0, misses = 0, comparisons = 0;

	/* Skip the common prefix.  If all code keeps frame pointers, that is nearly everything. */
	while (shared < min(nr, nr_chain) && ips[shared] == chain[shared])
		shared++;

	next = shared;
	for (link = shared; link < nr_chain && next < nr && misses < MAX_MISSES; link++) {
		/*
		 * The chain can skip frames but adds none, so chain[link] can match only
		 * ips[link] or a later frame.  An equal address earlier in @ips is another
		 * call from the same call site.
		 */
		for (i = max(next, link); i < nr && ips[i] != chain[link]; i++)
			comparisons++;
		/* Give up, and add nothing.  That is better than adding duplicate frames. */
		if (comparisons > MAX_COMPARISONS)
			return nr_chain;
		if (i >= nr) {
			misses++;
			continue;
		}
		misses = 0;
		next = i + 1;
		shared = link + 1;
	}
	return shared;
}

/*
 * Follows at most @nr frame records from @fp, up to the first whose return address is @pc.
 * Returns true if there is such a record and it is the last of the chain.
 */
static bool chain_ends_at(unsigned long fp, unsigned long pc, unsigned int nr)
{
	unsigned long limit = TASK_SIZE_MAX - 2 * sizeof(long), word;
	unsigned long __user *record;
	bool ends = false;

	/* On x86, array_index_nospec() cannot take a constant of more than 32 bits. */
	OPTIMIZER_HIDE_VAR(limit);
	if (!nr || !user_read_access_begin((void __user *)NULL, TASK_SIZE_MAX))
		return false;
	do {
		/* This turns a frame pointer that is not a user address into 0. */
		record = (unsigned long __user *)array_index_nospec(fp, limit);
		unsafe_get_user(fp, record, out);
		unsafe_get_user(word, record + 1, out);
	} while (arch_unwind_user_address(word) != pc && --nr);
	ends = nr && fp < PAGE_SIZE;
out:
	user_read_access_end();
	return ends;
}

/**
 * unwind_user_may_extend - tell whether frame pointers may lead on from where a walk has stopped
 * @ips: The frames from unwind_user_immediate().
 * @nr: How many frames @ips has.  Must not be 0.
 *
 * In a program that keeps frame pointers and has no tables, the walk has usually followed the
 * frame pointers to their end already.  This function detects that case in a quarter of the
 * time that the architecture's own walker takes.
 *
 * Context: Any, in the task whose stack this is.
 * Return: False if unwind_user_extend() would have nothing to add.
 */
bool unwind_user_may_extend(const unsigned long *ips, unsigned int nr)
{
	struct unwind_reader reader = { .task = current, .mm = current->mm };
	struct unwind_frame frame __uninitialized;
	bool ends;

	if (!UNWIND_USER_HAS_RECORD || !nmi_uaccess_okay())
		return true;
	arch_unwind_user_start(&frame, &reader, current_pt_regs());
	pagefault_disable();
	ends = chain_ends_at(frame.regs[UNWIND_FP], ips[nr - 1], nr - 1);
	pagefault_enable();
	return !ends;
}

/**
 * unwind_user_extend - go on by frame pointers from where a walk has stopped
 * @ips: The frames from unwind_user_immediate().
 * @nr: How many frames @ips has.  Must not be 0.
 * @room: How many @ips can take.
 * @chain: What the architecture's own walker has found, by frame pointers alone.
 * @nr_chain: How many frames @chain has.
 *
 * The architecture's walker checks nothing, and so gets past a switch of stacks or a wrong
 * table, where unwind_user_immediate() stops.  With its further frames added, no stack is
 * shorter than it would be without tables.  The added frames are a guess.
 *
 * Context: Any, in the task whose stack this is.
 * Return: How many frames @ips has now.
 */
unsigned int unwind_user_extend(unsigned long *ips, unsigned int nr, unsigned int room,
				const unsigned long *chain, unsigned int nr_chain)
{
	unsigned int shared, more, nr_code = nr_chain;
	unsigned long start, end;

	/* Where code keeps no frame pointers, the chain ends in arbitrary words. */
	guard(rcu)();
	while (nr_code > 1 && !unwind_peek_code(current->mm, chain[nr_code - 1] - 1, &start, &end))
		nr_code--;
	if (nr_code <= 1)
		return nr;

	/* Both lists begin at the pc, though under a uprobe they can differ on its address. */
	shared = 1 + count_shared(ips + 1, nr - 1, chain + 1, nr_chain - 1);
	if (nr_code <= shared)
		return nr;
	/*
	 * On an architecture where most code keeps no frame pointers, ignore a chain that shares
	 * only the pc with the walk and is no longer.  It is likely made of old stack contents.
	 */
	if (!UNWIND_USER_HAS_RECORD && shared == 1 && nr_code <= nr)
		return nr;

	more = min(nr_code - shared, room - nr);
	memcpy(ips + nr, chain + shared, more * sizeof(*ips));
	return nr + more;
}
