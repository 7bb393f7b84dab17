/* SPDX-License-Identifier: GPL-2.0 */
/* The rule cache, as the walk uses it.  Lookups take no lock, and work in any context. */
#ifndef _KERNEL_UNWIND_CACHE_H
#define _KERNEL_UNWIND_CACHE_H

#include "../access/mapping.h"
#include "entry.h"
#include "invalidate.h"

/**
 * struct unwind_region_ref - identifies a region in a process's cache, without pinning it
 * @serial: The serial number of the cache.  @nr is not valid in a cache that replaces it.
 * @nr: 1 more than the index of the mapping's region, or 0 if its rules cannot be cached.
 */
struct unwind_region_ref {
	unsigned int	serial;
	unsigned int	nr;
};

/**
 * struct unwind_cache_cursor - one walk's use of the cache
 * @generation: What unwind_cached_generation() was when the walk began.
 * @entry: The entry of the walk's last frame, or 0.
 * @region: The region of the mapping that the walk has last looked up.
 * @new_entry: The entry for the frame that is being unwound, or 0.  It is stored only if
 *	the step succeeds.
 * @new_key: The key for @new_entry.
 * @new_region: The region for @new_entry.
 */
struct unwind_cache_cursor {
	u64				generation;
	u64				entry;
	struct unwind_region_ref	region;
	u64				new_entry;
	unsigned long			new_key;
	struct unwind_region_ref	new_region;
};

#define UNWIND_KEY_EXACT	BIT(BITS_PER_LONG - 1)

/*
 * The key of a frame, or 0 if the frame cannot be cached.  A return address is its own key.
 * An exact pc at the same address has another rule, so its key has %UNWIND_KEY_EXACT set.
 */
static inline unsigned long unwind_cache_key(const struct unwind_frame *frame)
{
	if (frame->word_size != sizeof(long) || frame->pc >> (BITS_PER_LONG - 2))
		return 0;
	return frame->exact ? frame->pc | UNWIND_KEY_EXACT : frame->pc;
}

/* Whether the walk of @reader may allocate memory for the cache */
static inline bool unwind_cache_may_allocate(struct unwind_reader *reader)
{
	/* In a remote walk, the memory would be charged to the tracer, not the traced process. */
	if (unwind_is_remote(reader))
		return false;
	/* An atomic walk cannot allocate.  Setting gave_up requests a deferred walk, which can. */
	if (unwind_is_atomic(reader)) {
		reader->gave_up = true;
		return false;
	}
	return true;
}

/* cache.c */
u64 unwind_cache_find(const struct unwind_cache_cursor *cursor, const struct unwind_reader *reader,
		      const struct unwind_frame *frame);
void unwind_cache_add(const struct unwind_cache_cursor *cursor, struct unwind_reader *reader);
void unwind_cache_amend(const struct unwind_cache_cursor *cursor,
			const struct unwind_reader *reader, const struct unwind_frame *frame,
			u64 flags);

/* region.c */
bool unwind_cache_enter_region(struct unwind_cache_cursor *cursor,
			       const struct unwind_reader *reader,
			       const struct unwind_mapping *mapping, unsigned long addr);
void unwind_cache_add_region(struct unwind_cache_cursor *cursor, const struct unwind_reader *reader,
			     const struct unwind_mapping *mapping, unsigned long addr, u64 scope);

/* resize.c */
void unwind_cache_prepare(const struct unwind_cache_cursor *cursor, struct unwind_reader *reader);

/* fastpath.c */
u64 unwind_cache_fast_path(const struct unwind_cache_cursor *cursor,
			   const struct unwind_reader *reader, struct unwind_frame *frame,
			   struct unwind_trace *trace);

#endif /* _KERNEL_UNWIND_CACHE_H */
