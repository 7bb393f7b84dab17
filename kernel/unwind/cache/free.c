// SPDX-License-Identifier: GPL-2.0
/* Freeing a rule cache, whether it has been replaced, has lain idle, or has lost its process. */
#include <linux/slab.h>

#include "region.h"
#include "share.h"

/* Frees a cache that no walk can be using.  @cache may be NULL.  Does not sleep. */
void unwind_cache_free(struct unwind_rule_cache *cache)
{
	struct unwind_region *region;

	if (!cache)
		return;
	unwind_for_each_region(region, cache) {
		/*
		 * If the process is no longer traced, other processes are unlikely to need its
		 * rules.
		 */
		if (unwind_region_is_live(region))
			unwind_set_put(region->set, cache->used);
	}
	unwind_hash_free(cache->pages);
	kvfree(cache);
}

static void free_after_grace_period(struct rcu_head *rcu)
{
	unwind_cache_free(container_of(rcu, struct unwind_rule_cache, rcu));
}

/* Frees a cache that its process no longer points to, once the walks in it have finished. */
void unwind_cache_free_rcu(struct unwind_rule_cache *cache)
{
	call_rcu(&cache->rcu, free_after_grace_period);
}
