// SPDX-License-Identifier: GPL-2.0
/* The list of all rule caches, and the worker that frees the caches that walks no longer use. */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/unwind_cache.h>
#include <linux/workqueue.h>

#include "region.h"

/* A cache is freed when no walk has used it for one whole period. */
#define PERIOD	(10 * HZ)

static void free_idle_caches(struct work_struct *work);

/* The present cache of each process.  The lock also guards changes to unwind_mm::cache. */
static LIST_HEAD(caches);
static DEFINE_SPINLOCK(caches_lock);
static DECLARE_DELAYED_WORK(reaper, free_idle_caches);

static struct unwind_rule_cache *cache_of(struct mm_struct *mm)
{
	return rcu_dereference_protected(mm->unwind.cache, lockdep_is_held(&caches_lock));
}

/*
 * Makes @new the cache of @mm, if the present one is @old.  Either may be NULL, but not
 * both.  Returns whether the exchange was made.  If so, the caller has to free @old.
 */
bool unwind_cache_exchange(struct mm_struct *mm, struct unwind_rule_cache *old,
			   struct unwind_rule_cache *new)
{
	spin_lock(&caches_lock);
	if (cache_of(mm) != old) {
		spin_unlock(&caches_lock);
		return false;
	}

	if (old)
		list_del(&old->node);
	if (new) {
		new->mm = mm;
		new->used = true;
		list_add(&new->node, &caches);
		queue_delayed_work(system_unbound_wq, &reaper, PERIOD);
	}
	rcu_assign_pointer(mm->unwind.cache, new);
	spin_unlock(&caches_lock);
	return true;
}

void __unwind_cache_exit_mm(struct mm_struct *mm)
{
	struct unwind_rule_cache *cache = rcu_dereference_protected(mm->unwind.cache, true);

	unwind_cache_exchange(mm, cache, NULL);
	/* The next process may want the rules, however long ago this one was last walked. */
	cache->used = true;
	unwind_cache_free(cache);
}

/*
 * Frees @cache unless it is busy.  mmap_lock keeps munmap() away from the cache, and the lock
 * bit in @cache->replacing keeps a walk from replacing it.
 */
static void try_to_free(struct unwind_rule_cache *cache)
{
	struct mm_struct *mm = cache->mm;

	if (!mmget_not_zero(mm))
		return;
	if (mmap_read_trylock(mm)) {
		if (!test_and_set_bit_lock(0, &cache->replacing)) {
			RCU_INIT_POINTER(mm->unwind.cache, NULL);
			list_del(&cache->node);
			unwind_cache_free_rcu(cache);
		}
		mmap_read_unlock(mm);
	}
	mmput_async(mm);
}

static void free_idle_caches(struct work_struct *work)
{
	struct unwind_rule_cache *cache, *next;

	spin_lock(&caches_lock);
	list_for_each_entry_safe(cache, next, &caches, node) {
		if (READ_ONCE(cache->used))
			WRITE_ONCE(cache->used, false);
		else
			try_to_free(cache);
	}
	if (!list_empty(&caches))
		queue_delayed_work(system_unbound_wq, &reaper, PERIOD);
	spin_unlock(&caches_lock);
}
