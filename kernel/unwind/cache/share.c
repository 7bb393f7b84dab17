// SPDX-License-Identifier: GPL-2.0
/*
 * Rule sets that the processes of one user have in common.
 *
 * A process that lives for only a few samples gains nothing from a cache of its own, but earlier
 * processes that mapped the same files have met most of its return addresses.  So the set for a
 * file is looked up by a key, and is kept for a while after its last process has exited.
 *
 * The speed of a walk reveals whether a rule is cached, and so which code other processes have
 * run.  To keep that from leaking between users, the key includes the user, as well as
 * everything that could make a rule differ.
 */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/inode_sequence.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "region.h"
#include "share.h"

/* A set that no process uses is freed after this time, or when all such sets exceed this size. */
#define MAX_IDLE_TIME	(10 * HZ)
#define MAX_IDLE_BYTES	SZ_8M
/* The most sets that are freed at a time, since interrupts are off meanwhile */
#define TRIM_BATCH	32

/**
 * struct set_key - what two mappings must have in common to share a set
 * @inode: The inode's sequence number.  Unlike its address, that is never reused.
 * @stamp: As in &struct unwind_region.
 * @file_size: The file's length, for a FUSE server that keeps no ctime.
 * @mtime: The file's modification time, for the same reason.
 * @offset: Where the mapping starts in the file.
 * @size: The mapping's length, since an entry depends on the code around its pc.
 * @mount: The mount through which the file was opened.  A supplier of tables may be able to
 *	read a file by one path and not by another.  Only compared.
 * @dentry: The rest of that path.  Only compared.
 * @scope: With @generation, identifies the process's tables: see unwind_tables_scope().
 * @generation: As in &struct unwind_region.
 * @uids: The real and the effective user.
 * @memcg: The serial number of the memory cgroup, which is charged for the set.
 *
 * Each field is a u64, so that keys can be compared word by word.
 */
struct set_key {
	u64	inode;
	u64	stamp;
	u64	file_size;
	u64	mtime;
	u64	offset;
	u64	size;
	u64	mount;
	u64	dentry;
	u64	scope;
	u64	generation;
	u64	uids;
	u64	memcg;
};

/**
 * struct unwind_shared_set - a shared set's entry in the tree of shared sets
 * @node: In shared_sets.
 * @key: Which mappings may use @set.
 * @set: The set.  It is idle while it has no users, and is freed together with this structure.
 * @idle: In idle_sets, while @set is idle.
 * @idle_since: When @set became idle, in jiffies.
 */
struct unwind_shared_set {
	struct rb_node		node;
	struct set_key		key;
	struct unwind_rule_set	*set;
	struct list_head	idle;
	unsigned long		idle_since;
};

static void free_old_sets(struct work_struct *work);

/* The lock also guards the change of a shared set's count of users to and from 0. */
static DEFINE_SPINLOCK(shared_lock);
static struct rb_root shared_sets = RB_ROOT;
/* Oldest first */
static LIST_HEAD(idle_sets);
static size_t idle_bytes;
static DECLARE_DELAYED_WORK(reaper, free_old_sets);

static struct unwind_shared_set *shared_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct unwind_shared_set, node);
}

static int compare_key(const void *key, const struct rb_node *node)
{
	const u64 *a = key, *b = (const u64 *)&shared_of(node)->key;
	unsigned int i;

	for (i = 0; i < sizeof(struct set_key) / sizeof(u64); i++) {
		if (a[i] != b[i])
			return a[i] < b[i] ? -1 : 1;
	}
	return 0;
}

static int compare_nodes(struct rb_node *a, const struct rb_node *b)
{
	return compare_key(&shared_of(a)->key, b);
}

static void end_idling(struct unwind_shared_set *shared)
{
	lockdep_assert_held(&shared_lock);
	list_del(&shared->idle);
	idle_bytes -= unwind_set_size(shared->set);
}

/* Returns the set of @shared with a reference, or NULL if @shared is NULL. */
static struct unwind_rule_set *take(struct unwind_shared_set *shared)
{
	if (!shared)
		return NULL;
	if (!refcount_inc_not_zero(&shared->set->users)) {
		end_idling(shared);
		refcount_set(&shared->set->users, 1);
	}
	return shared->set;
}

static void free_shared(struct unwind_shared_set *shared)
{
	lockdep_assert_held(&shared_lock);
	rb_erase(&shared->node, &shared_sets);
	unwind_set_free(shared->set);
	kfree(shared);
}

static u64 memcg_serial(void)
{
#ifdef CONFIG_MEMCG
	guard(rcu)();
	return task_css(current, memory_cgrp_id)->serial_nr;
#else
	return 0;
#endif
}

/* Returns a new set for @key, or the one that another task has added meanwhile, or NULL. */
static struct unwind_rule_set *add_set(const struct set_key *key, bool may_sleep)
{
	struct unwind_shared_set *shared = unwind_cache_zalloc(sizeof(*shared), may_sleep);
	struct unwind_rule_set *other, *set = shared ? unwind_set_alloc(may_sleep) : NULL;

	if (!set) {
		kfree(shared);
		return NULL;
	}
	shared->key = *key;
	shared->set = set;
	set->shared = shared;

	scoped_guard(spinlock_irqsave, &shared_lock)
		other = take(shared_of(rb_find_add(&shared->node, &shared_sets, compare_nodes)));
	if (!other)
		return set;
	unwind_set_free(set);
	kfree(shared);
	return other;
}

/**
 * unwind_set_get_shared - find or make the shared set for a mapping of current
 * @region: The mapping, and the state of its file.  It need not be in a cache yet.
 * @file: The mapped file.
 * @offset: Where the mapping starts in @file.
 * @scope: From unwind_tables_scope().
 * @may_sleep: Whether an allocation may wait.
 *
 * Context: Task context.
 * Return: The set, with a reference for unwind_set_put().  NULL if there is no memory.
 */
struct unwind_rule_set *unwind_set_get_shared(const struct unwind_region *region,
					      const struct file *file, u64 offset, u64 scope,
					      bool may_sleep)
{
	const struct cred *cred = current_real_cred();
	const struct path *path = file_user_path(file);
	const struct set_key key = {
		.inode = inode_sequence_number(region->inode),
		.stamp = region->stamp,
		.file_size = i_size_read(region->inode),
		/* If a write races with this read, @region is invalid already. */
		.mtime = data_race(timespec64_to_ktime(inode_get_mtime(region->inode))),
		.offset = offset,
		.size = region->size,
		.mount = (unsigned long)path->mnt,
		.dentry = (unsigned long)path->dentry,
		.scope = scope,
		.generation = region->generation,
		.uids = (u64)__kuid_val(cred->uid) << 32 | __kuid_val(cred->euid),
		.memcg = memcg_serial(),
	};
	struct unwind_rule_set *set;

	scoped_guard(spinlock_irqsave, &shared_lock)
		set = take(shared_of(rb_find(&key, &shared_sets, compare_key)));
	return set ?: add_set(&key, may_sleep);
}

/*
 * Frees a batch of the idle sets that are past either limit, and schedules the reaper for the rest.
 */
static void trim_idle_sets(void)
{
	struct unwind_shared_set *oldest;
	unsigned int left;

	for (left = TRIM_BATCH; left; left--) {
		oldest = list_first_entry_or_null(&idle_sets, typeof(*oldest), idle);
		if (!oldest)
			return;
		if (idle_bytes <= MAX_IDLE_BYTES && jiffies - oldest->idle_since < MAX_IDLE_TIME) {
			queue_delayed_work(system_unbound_wq, &reaper, HZ);
			return;
		}
		end_idling(oldest);
		free_shared(oldest);
	}
	mod_delayed_work(system_unbound_wq, &reaper, 0);
}

static void free_old_sets(struct work_struct *work)
{
	spin_lock_irq(&shared_lock);
	trim_idle_sets();
	spin_unlock_irq(&shared_lock);
}

static void start_idling(struct unwind_shared_set *shared)
{
	shared->idle_since = jiffies;
	list_add_tail(&shared->idle, &idle_sets);
	idle_bytes += unwind_set_size(shared->set);
	trim_idle_sets();
}

/**
 * unwind_set_put - drop a reference to a set
 * @set: Shared or not.
 * @keep: If @set is shared and this was its last user, keep it for a later process.
 *
 * Context: Any but NMI.
 */
void unwind_set_put(struct unwind_rule_set *set, bool keep)
{
	struct unwind_shared_set *shared = set->shared;
	unsigned long flags;

	if (!shared) {
		if (refcount_dec_and_test(&set->users))
			unwind_set_free(set);
		return;
	}

	if (refcount_dec_not_one(&set->users))
		return;
	spin_lock_irqsave(&shared_lock, flags);
	if (refcount_dec_and_test(&set->users)) {
		if (keep)
			start_idling(shared);
		else
			free_shared(shared);
	}
	spin_unlock_irqrestore(&shared_lock, flags);
}
