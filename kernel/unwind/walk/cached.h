/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the walk takes from the rule cache, and what it puts there.  Without
 * CONFIG_UNWIND_USER_CACHE no frame has an entry, and the compiler drops all of this.
 */
#ifndef _KERNEL_UNWIND_CACHED_H
#define _KERNEL_UNWIND_CACHED_H

#include <linux/cred.h>
#include <linux/hash.h>

#include "stack_base.h"
#include "walk.h"

#define UNWIND_HAS_CACHE	IS_ENABLED(CONFIG_UNWIND_USER_CACHE)

/* The cache entry of the walk's last frame, or 0.  A pc with an entry is known to be code. */
static __always_inline u64 unwind_cached(const struct unwind_walk *walk)
{
	return UNWIND_HAS_CACHE ? walk->cache.entry : 0;
}

/* Whether the entry records the kind of code at the pc, so that the code need not be read */
static __always_inline bool unwind_cached_knows_code(const struct unwind_walk *walk)
{
	return unwind_cached(walk) & UNWIND_ENTRY_CODE_READ;
}

/*
 * A region is valid only while this number stays the same.  It is never 0.  It depends on the uid,
 * so that a process which drops its privileges stops sharing the rule sets of its former user.
 */
static inline u64 unwind_cached_generation(const struct unwind_reader *reader)
{
	return (unwind_tables_generation(reader->mm) +
		__kuid_val(task_uid(reader->task)) * GOLDEN_RATIO_64) ?: U64_MAX;
}

static inline void unwind_cached_begin(struct unwind_walk *walk)
{
	if (!UNWIND_HAS_CACHE)
		return;
	walk->cache.generation = unwind_cached_generation(walk->reader);
	walk->cache.entry = 0;
}

/* Looks up a frame that the walk has just found.  Returns whether it has an entry. */
static inline bool unwind_cached_lookup(struct unwind_walk *walk)
{
	/* An entry restores only the stack and frame pointers. */
	if (!UNWIND_HAS_CACHE || walk->lookup.all_regs)
		return false;
	walk->cache.entry = unwind_cache_find(&walk->cache, walk->reader, &walk->frame);
	return walk->cache.entry;
}

/* Whether step.c would find no caller for @frame, whose cache entry is @entry */
static inline bool unwind_cached_is_outermost(const struct unwind_reader *reader,
					      const struct unwind_frame *frame, u64 entry)
{
	/* Unless its code has been read, the frame might be in a signal trampoline. */
	if (!(entry & UNWIND_ENTRY_CODE_READ))
		return false;
	if (entry & UNWIND_ENTRY_GUESS)
		return unwind_is_stack_base(reader, frame);
	return entry & UNWIND_ENTRY_OUTERMOST;
}

/* Adds frames by the fast path, while it can.  Returns true if it reached the outermost frame. */
static inline bool unwind_cached_fast_path(struct unwind_walk *walk)
{
	/* Each frame but the first has been looked up by the step that found it. */
	if (!UNWIND_HAS_CACHE || walk->lookup.all_regs ||
	    (walk->trace->nr > 1 && !walk->cache.entry))
		return false;

	walk->cache.entry = unwind_cache_fast_path(&walk->cache, walk->reader, &walk->frame,
						   walk->trace);
	walk->regs_dropped |= !!walk->cache.entry;
	/*
	 * A frame with no rule is outermost only if it is the stack base.  Entry code usually
	 * clears the frame pointer.  If the frame pointer is not 0, leave the test to the
	 * general step.
	 */
	if (walk->cache.entry & UNWIND_ENTRY_GUESS && walk->frame.regs[UNWIND_FP])
		return false;
	return unwind_cached_is_outermost(walk->reader, &walk->frame, walk->cache.entry);
}

/* Sets the walk's rule from the frame's entry.  Returns -ENOENT if that rule is a guess. */
static inline int unwind_cached_rule(struct unwind_walk *walk)
{
	u64 entry = unwind_cached(walk);

	walk->lookup.addr = 0;
	walk->lookup.flags = entry & UNWIND_ENTRY_DOUBTFUL ? UNWIND_LOOKUP_DOUBTFUL : 0;
	unwind_entry_to_rule(entry, &walk->lookup.rule);
	return entry & UNWIND_ENTRY_GUESS ? -ENOENT : 0;
}

/* Before a mapping is looked up, gives the process a cache, or a larger one if it is full. */
static inline void unwind_cached_prepare(struct unwind_walk *walk)
{
	if (UNWIND_HAS_CACHE)
		unwind_cache_prepare(&walk->cache, walk->reader);
}

/* Finds the region of a new walk->mapping.  Call with the VMA locked, before reading tables. */
static inline void unwind_cached_enter_mapping(struct unwind_walk *walk)
{
	const struct unwind_mapping *mapping = &walk->mapping;
	unsigned long addr = unwind_code_addr(&walk->frame);
	struct unwind_reader *reader = walk->reader;

	if (!UNWIND_HAS_CACHE)
		return;
	if (unwind_cache_enter_region(&walk->cache, reader, mapping, addr) &&
	    unwind_cache_may_allocate(reader))
		unwind_cache_add_region(&walk->cache, reader, mapping, addr,
					unwind_tables_scope(reader->mm, mapping));
	/* A new region may share a rule set that other processes have filled, so look again. */
	if (walk->cache.region.nr && !walk->cache.entry)
		walk->regs_dropped |= unwind_cached_lookup(walk);
}

/* The flags with which an entry records what unwind_classify_code() says */
static inline u64 unwind_cached_code_flags(const struct unwind_walk *walk)
{
	switch (unwind_classify_code(walk)) {
	case UNWIND_CODE_CALLED:
		return UNWIND_ENTRY_CODE_READ | UNWIND_ENTRY_CALLED;
	case UNWIND_CODE_NO_CALL:
		return UNWIND_ENTRY_CODE_READ;
	default:
		return 0;
	}
}

/*
 * Records in the frame's cache entry what kind of code has just been read at its pc, so that
 * later walks need not read that code again.
 */
static inline void unwind_cached_note_code(struct unwind_walk *walk)
{
	if (unwind_cached(walk))
		unwind_cache_amend(&walk->cache, walk->reader, &walk->frame,
				   unwind_cached_code_flags(walk));
}

static inline void unwind_cached_begin_step(struct unwind_walk *walk)
{
	/* Only a search in this very step can make the rule cacheable. */
	walk->lookup.flags &= ~UNWIND_LOOKUP_CACHEABLE;
	walk->cache.new_entry = 0;
}

static inline bool unwind_cached_wants_rule(const struct unwind_walk *walk)
{
	return UNWIND_HAS_CACHE && walk->lookup.flags & UNWIND_LOOKUP_CACHEABLE;
}

/* Makes an entry of the walk's rule, for unwind_cached_end_step() to store. */
static inline void unwind_cached_propose(struct unwind_walk *walk, u64 flags)
{
	if (walk->frame.exact)
		flags |= UNWIND_ENTRY_EXACT;
	walk->cache.new_entry = unwind_entry_from_rule(&walk->lookup.rule, flags);
	walk->cache.new_key = unwind_cache_key(&walk->frame);
	walk->cache.new_region = walk->cache.region;
}

/* Proposes a cache entry for the rule that a table has just given for the frame, if it is safe. */
static inline void unwind_cached_note_rule(struct unwind_walk *walk)
{
	bool doubtful = walk->lookup.flags & UNWIND_LOOKUP_DOUBTFUL;
	u64 flags;

	if (!unwind_cached_wants_rule(walk) || (doubtful && !unwind_read_code(walk)))
		return;
	flags = unwind_cached_code_flags(walk);

	/*
	 * A doubtful rule is proven only if the return address that it finds follows a call.
	 * The fast path goes from one doubtful entry to the next without that check, so cache a
	 * doubtful rule only for a pc that itself follows a call.
	 */
	if (doubtful && !(flags & UNWIND_ENTRY_CALLED))
		return;
	/*
	 * Do not cache a pc that may be in a signal trampoline.  The fast path would apply its
	 * rule as if the trampoline were an ordinary leaf function.
	 */
	if (!flags && (unwind_has_code(walk) || unwind_may_hide_sigreturn(walk)))
		return;
	unwind_cached_propose(walk, flags | (doubtful ? UNWIND_ENTRY_DOUBTFUL : 0));
}

/* Proposes a cache entry for the frame's guessed rule, or one that says that there is no guess. */
static inline void unwind_cached_note_guess(struct unwind_walk *walk)
{
	u64 flags = unwind_cached_wants_rule(walk) ? unwind_cached_code_flags(walk) : 0;

	/* At an exact pc the guess depends on the instructions, which a JIT compiler rewrites. */
	if (flags && (walk->mapping.file || !walk->frame.exact))
		unwind_cached_propose(walk, flags | UNWIND_ENTRY_GUESS);
}

/* Stores the entry that the step has proposed, unless the step's result @end casts doubt on it. */
static inline void unwind_cached_end_step(struct unwind_walk *walk, int end)
{
	if (!UNWIND_HAS_CACHE || !walk->cache.new_entry || walk->step_flags & UNWIND_STEP_UNPROVEN)
		return;
	/* A table's rule that leads nowhere may be from a table that is only half written. */
	if (end && end != UNWIND_USER_END_OUTERMOST && end != UNWIND_USER_END_NO_TABLE)
		return;
	if (unwind_cached_generation(walk->reader) == walk->cache.generation)
		unwind_cache_add(&walk->cache, walk->reader);
}

#endif /* _KERNEL_UNWIND_CACHED_H */
