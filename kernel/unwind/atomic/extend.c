// SPDX-License-Identifier: GPL-2.0
/* Extending an incomplete stack with the frames that perf's frame-pointer walker has found. */
#include <linux/mm_types.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/unwind_immediate.h>

#include "../abi.h"
#include "reader.h"

/* After this many frames in a row that only the chain has, the chain is past the walk's end. */
#define MAX_MISSES	4
/* Each such frame costs a pass over the walk's frames.  127 frames never take this many. */
#define MAX_COMPARISONS	SZ_32K

/* Returns how many frames @chain has up to the last that @ips has too, in the same order. */
static unsigned int count_shared(const unsigned long *ips, unsigned int nr,
				 const unsigned long *chain, unsigned int nr_chain)
{
	unsigned int link, i, next = 0, shared = 0, misses = 0, comparisons = 0;

	for (link = 0; link < nr_chain && next < nr && misses < MAX_MISSES; link++) {
		/* A chain skips frames but adds none, so a match before @link is another call. */
		for (i = max(next, link); i < nr && ips[i] != chain[link]; i++)
			comparisons++;
		/* To add no frames is better than to add some that the stack has already. */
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

/**
 * unwind_user_extend - go on by frame pointers from where a walk has stopped
 * @ips: The frames from unwind_user_immediate().
 * @nr: How many frames @ips has.  Must not be 0.
 * @room: How many @ips can take.
 * @chain: What the architecture's own walker has found, by frame pointers alone.
 * @nr_chain: How many frames @chain has.
 *
 * That walker checks nothing, and so gets past a switch of stacks or a wrong table, where
 * unwind_user_immediate() stops.  With its further frames added, no stack is shorter than
 * it would be without tables.  The added frames are a guess.
 *
 * Context: Any, in the task whose stack this is.
 * Return: How many frames @ips has now.
 */
unsigned int unwind_user_extend(unsigned long *ips, unsigned int nr, unsigned int room,
				const unsigned long *chain, unsigned int nr_chain)
{
	/* Both lists begin at the pc, though under a uprobe they can differ on its address. */
	unsigned int shared = 1 + count_shared(ips + 1, nr - 1, chain + 1, max(nr_chain, 1U) - 1);
	unsigned long start, end;
	unsigned int more;

	/* Where code keeps no frame pointers, the chain ends in arbitrary words. */
	guard(rcu)();
	while (nr_chain > shared &&
	       !unwind_peek_code(current->mm, chain[nr_chain - 1] - 1, &start, &end))
		nr_chain--;
	if (nr_chain <= shared)
		return nr;
	/* Where most code keeps no chain, one that neither agrees nor is longer is stale words. */
	if (!UNWIND_USER_HAS_RECORD && shared == 1 && nr_chain <= nr)
		return nr;

	more = min(nr_chain - shared, room - nr);
	memcpy(ips + nr, chain + shared, more * sizeof(*ips));
	return nr + more;
}
