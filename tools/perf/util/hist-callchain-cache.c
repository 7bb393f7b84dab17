// SPDX-License-Identifier: GPL-2.0
/*
 * A cache that speeds up perf report --children for callchains that repeat.
 *
 * With --children, each frame of a sample is looked up in the histogram, and the rest of the
 * callchain is added to that entry's call tree.  The work grows with the square of the depth.
 * But most samples have the same functions as an earlier sample.  So the cache remembers which
 * entries and tree nodes a callchain was added to, merely counts its repeats, and adds their
 * total at the end.
 */
#include <errno.h>
#include <stdlib.h>

#include <linux/kernel.h>

#include "accessors.h"
#include "addr_location.h"
#include "callchain.h"
#include "evsel.h"
#include "hashmap.h"
#include "hist-callchain-cache.h"
#include "hist.h"
#include "map.h"
#include "sample.h"
#include "sort.h"
#include "symbol_conf.h"

#define BUCKET_BITS	13
/* Room for about 4,000 callchains of 40 frames.  A full cache is flushed and starts empty. */
#define MAX_BYTES	(8 << 20)
/*
 * Caching every callchain costs 5% more time if none ever repeats.  So while no callchain
 * repeats, only one in every CHAIN_COST new callchains is cached.  See the variable "credit".
 */
#define CHAIN_COST	16

/**
 * struct frame - one frame of a cached callchain
 * @id: The frame's symbol, or its DSO if it has no symbol.
 * @ip: The frame's address if it has no symbol, and 0 otherwise.
 * @he: The histogram entry that the frame was added to, or NULL if an earlier frame of the
 *	callchain was added to the same entry.
 * @end: Where the callchain ends in the call tree of @he, or NULL if @he has no tree.
 * @cpumode: The CPU mode under which the frame was counted.
 */
struct frame {
	const void		*id;
	u64			ip;
	struct hist_entry	*he;
	struct callchain_list	*end;
	u8			cpumode;
};

/**
 * struct chain - a cached callchain
 * @next: The next callchain in the same hash bucket.
 * @hash: The hash of @self and @frames.
 * @self: The histogram entry of the sample itself, which implies its event, command and
 *	thread.
 * @end: Where the callchain ends in the call tree of @self, or NULL if @self has no tree.
 * @period: The total period of the repeats, which are the later samples with this callchain.
 * @count: The number of repeats.
 * @cpumode: The CPU mode of the sample, which a frame outside any map inherits.
 * @nr: The number of @frames.
 * @frames: The frames, in the cursor's order.
 */
struct chain {
	struct chain		*next;
	u64			hash;
	struct hist_entry	*self;
	struct callchain_list	*end;
	u64			period;
	u32			count;
	u8			cpumode;
	u64			nr;
	struct frame		frames[];
};

static struct chain *buckets[1 << BUCKET_BITS];
static size_t bytes;
/*
 * Limits how many callchains are cached while few of them repeat.  add_chain() takes CHAIN_COST
 * from this counter for each callchain that it caches, and caches nothing if the counter is too
 * low.  A lookup that misses adds 1, and a lookup that hits adds CHAIN_COST.
 */
static u64 credit = 512 * CHAIN_COST;

/* The callchain that is being added for the first time, or NULL. */
static struct chain *new_chain;

/* Whether samples with the same functions always go to the same entries and tree nodes. */
static bool can_repeat(struct hists *hists)
{
	struct perf_hpp_fmt *fmt;

	if (callchain_param.key != CCKEY_FUNCTION || callchain_param.branch_callstack ||
	    symbol_conf.show_branchflag_count || symbol_conf.res_sample)
		return false;

	/*
	 * Histogram entries have no consistent order if they are sorted by symbol but not by DSO.
	 * Nor have call tree nodes once callchain_order_mixed (see callchain.c) is set.  A search
	 * can then miss an entry or node, so equal callchains may go to different places.
	 */
	if (callchain_order_mixed || (hists__has(hists, sym) && !hists__has(hists, dso)))
		return false;

	hists__for_each_sort_list(hists, fmt) {
		if (perf_hpp__is_dynamic_entry(fmt))
			return false;
		if (perf_hpp__is_sort_entry(fmt) &&
		    !perf_hpp__is_comm_entry(fmt) && !perf_hpp__is_dso_entry(fmt) &&
		    !perf_hpp__is_sym_entry(fmt) && !perf_hpp__is_thread_entry(fmt))
			return false;
	}
	return true;
}

static struct frame frame_of(const struct callchain_cursor_node *node)
{
	if (node->ms.sym)
		return (struct frame) { .id = node->ms.sym };
	return (struct frame) {
		.id = node->ms.map ? RC_CHK_ACCESS(map__dso(node->ms.map)) : NULL,
		.ip = node->ip,
	};
}

static bool has_frames(const struct chain *chain, const struct callchain_cursor *cursor)
{
	const struct callchain_cursor_node *node = cursor->first;

	if (chain->nr != cursor->nr)
		return false;
	for (u64 i = 0; i < chain->nr; i++, node = node->next) {
		struct frame frame = frame_of(node);

		if (chain->frames[i].id != frame.id || chain->frames[i].ip != frame.ip)
			return false;
	}
	return true;
}

/*
 * Whether the histogram entries of @chain already point to the maps of the frames in @cursor.  An
 * entry must take the map of its latest sample, and a cache hit would skip that update.
 */
static bool has_maps(const struct chain *chain, const struct callchain_cursor *cursor)
{
	const struct callchain_cursor_node *node = cursor->first;

	for (u64 i = 0; i < chain->nr; i++, node = node->next) {
		struct hist_entry *he = chain->frames[i].he;

		if (he && he->ms.map != node->ms.map && hists__has(he->hists, sym))
			return false;
	}
	return true;
}

static struct chain **bucket_of(u64 hash)
{
	return &buckets[hash_bits(hash, BUCKET_BITS)];
}

/*
 * Return the cached callchain that has the frames in @cursor and the same @key->self and
 * @key->cpumode, or NULL.  The caller sets those two fields.  This function sets @key->hash,
 * which add_chain() needs if the callchain is not found.
 */
static struct chain *find_chain(struct chain *key, const struct callchain_cursor *cursor)
{
	const struct callchain_cursor_node *node = cursor->first;
	struct chain *chain;

	key->hash = (uintptr_t)key->self;
	for (u64 i = 0; i < cursor->nr; i++, node = node->next) {
		struct frame frame = frame_of(node);

		key->hash = key->hash * 31 + (uintptr_t)frame.id + frame.ip;
	}
	for (chain = *bucket_of(key->hash); chain; chain = chain->next) {
		if (chain->hash == key->hash && chain->self == key->self &&
		    chain->cpumode == key->cpumode && has_frames(chain, cursor))
			break;
	}
	return chain;
}

/*
 * Cache the callchain in @cursor, under the @key that find_chain() did not find.  Returns NULL if
 * "credit" is too low or memory ran out.  That is no error: the callchain just stays uncached.
 */
static struct chain *add_chain(const struct chain *key, const struct callchain_cursor *cursor)
{
	size_t size = sizeof(struct chain) + cursor->nr * sizeof(struct frame);
	const struct callchain_cursor_node *node = cursor->first;
	struct chain *chain;

	if (++credit < CHAIN_COST)
		return NULL;
	credit -= CHAIN_COST;

	if (bytes + size > MAX_BYTES)
		hist_repeats__flush();
	chain = malloc(size);
	if (!chain)
		return NULL;
	bytes += size;

	*chain = *key;
	chain->nr = cursor->nr;
	for (u64 i = 0; i < chain->nr; i++, node = node->next)
		chain->frames[i] = frame_of(node);
	chain->next = *bucket_of(chain->hash);
	*bucket_of(chain->hash) = chain;
	return chain;
}

static void add_repeats(const struct chain *chain)
{
	if (chain->end)
		callchain_add_repeats(chain->end, chain->period, chain->count);

	for (u64 i = 0; i < chain->nr; i++) {
		const struct frame *frame = &chain->frames[i];

		if (frame->he)
			hist_entry__add_repeats(frame->he, frame->cpumode, chain->period,
						chain->count);
		if (frame->end)
			callchain_add_repeats(frame->end, chain->period, chain->count);
	}
}

/* Add the counted repeats to their entries and call trees, and empty the cache. */
void hist_repeats__flush(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(buckets); i++) {
		struct chain *chain;

		while ((chain = buckets[i])) {
			if (chain->count)
				add_repeats(chain);
			buckets[i] = chain->next;
			free(chain);
		}
	}
	bytes = 0;
}

static int prepare_entry(struct hist_entry_iter *iter, struct addr_location *al)
{
	new_chain = NULL;
	return hist_iter_cumulative.prepare_entry(iter, al);
}

static int add_single_entry(struct hist_entry_iter *iter, struct addr_location *al)
{
	struct callchain_cursor *cursor = get_tls_callchain_cursor();
	struct hists *hists = evsel__hists(hist_entry_iter__evsel(iter));
	struct chain *chain, key = { .cpumode = al->cpumode };

	if (!iter->sample->callchain || !cursor->nr || !can_repeat(hists))
		return hist_iter_cumulative.add_single_entry(iter, al);

	key.self = hists__add_entry(hists, al, iter->parent, NULL, NULL, NULL, iter->sample,
				    /*sample_self=*/true);
	if (!key.self)
		return -ENOMEM;
	iter->he = key.self;
	iter->he_cache[iter->curr++] = key.self;
	hists__inc_nr_samples(hists, key.self->filtered);

	chain = find_chain(&key, cursor);
	if (chain && has_maps(chain, cursor)) {
		chain->period += iter->sample->period;
		chain->count++;
		credit += CHAIN_COST;
		/* Move the cursor to its end, so that next_entry() finds no frame to add. */
		cursor->pos = cursor->nr;
		return 0;
	}

	if (hist_entry__has_callchains(key.self)) {
		hist_entry__append_callchain(key.self, iter->sample);
		key.end = callchain_last_end();
		callchain_cursor_commit(cursor);
	}
	if (!chain)
		new_chain = add_chain(&key, cursor);
	return 0;
}

static int next_entry(struct hist_entry_iter *iter, struct addr_location *al)
{
	return hist_iter_cumulative.next_entry(iter, al);
}

static int add_next_entry(struct hist_entry_iter *iter, struct addr_location *al)
{
	u64 pos = get_tls_callchain_cursor()->pos;
	int err = hist_iter_cumulative.add_next_entry(iter, al);

	if (!err && new_chain && iter->he) {
		struct frame *frame = &new_chain->frames[pos];

		frame->he = iter->he;
		frame->cpumode = al->cpumode;
		if (hist_entry__has_callchains(iter->he))
			frame->end = callchain_last_end();
	}
	return err;
}

static int finish_entry(struct hist_entry_iter *iter, struct addr_location *al)
{
	return hist_iter_cumulative.finish_entry(iter, al);
}

const struct hist_iter_ops hist_iter_repeats = {
	.prepare_entry		= prepare_entry,
	.add_single_entry	= add_single_entry,
	.next_entry		= next_entry,
	.add_next_entry		= add_next_entry,
	.finish_entry		= finish_entry,
};
