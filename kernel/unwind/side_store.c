// SPDX-License-Identifier: GPL-2.0
/*
 * One supplier's tables, by inode.
 *
 * Each entry is an fsnotify mark, which tells of writes to the file and does not
 * pin it.  So a table goes when its file is deleted, unmounted or evicted.
 */
#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/init.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/xarray.h>

#include "side.h"

/* Tasks wait for only so many versions of a file, in case it is written all the time. */
#define MAX_AWAITED	8
/* After that, a file that is denied by path after path is asked for only this often. */
#define RETRY_PAUSE	HZ
/* The default of user.max_sframe_suppliers.  As many as there are inotify instances. */
#define MAX_OF_USER	128

/**
 * struct side_store - lives as long as its group, and so as long as its entries
 * @group: Owns the entries.
 * @by_inode: For walks, under RCU.
 * @claims: The entries that await an answer, by id, each with a reference.
 * @next_id: For @claims.
 * @node: In @stores.
 * @changes: The supplier's, which outlives all events.
 * @ucounts: A user may have only so many, since their marks cost those who write files.
 */
struct side_store {
	struct fsnotify_group	*group;
	struct rhashtable	by_inode;
	struct xarray		claims;
	u32			next_id;
	struct list_head	node;
	atomic_t		*changes;
	struct ucounts		*ucounts;
};

/**
 * struct entry - one version of a file's contents
 * @mark: Counts the references.
 * @node: In &side_store.by_inode.
 * @inode: The key.  Never followed: it can be freed once @stale is set.
 * @size: Of the file, when it was claimed.
 * @mtime: Likewise.  These two catch the writes of other machines.
 * @version: How many entries for @inode came before this.
 * @denied: If set, the supplier could not open the file by this path.  Never followed.
 * @denied_at: When, in jiffies.
 * @was_denied: So was the entry that this replaced.
 * @stale: The file has changed or gone.
 * @answered: @table is set.
 * @table: The answer, with a reference; NULL if that was none.
 * @rcu: A walk may still be looking at an entry that was removed.
 */
struct entry {
	struct fsnotify_mark	mark;
	struct rhash_head	node;
	struct inode		*inode;
	loff_t			size;
	struct timespec64	mtime;
	unsigned int		version;
	struct path		denied;
	unsigned long		denied_at;
	bool			was_denied;
	bool			stale;
	bool			answered;
	struct side_table	*table;
	struct rcu_head		rcu;
};

/* Read under RCU. */
static LIST_HEAD(stores);
static DEFINE_SPINLOCK(stores_lock);

static const struct rhashtable_params hash_params = {
	.key_offset		= offsetof(struct entry, inode),
	.key_len		= sizeof(struct inode *),
	.head_offset		= offsetof(struct entry, node),
	.automatic_shrinking	= true,
};

static struct entry *mark_entry(struct fsnotify_mark *mark)
{
	return container_of(mark, struct entry, mark);
}

/*
 * rhashtable_lookup() would spin in an NMI that lands in the move of an entry.  It need
 * not: only a rehash moves ours, which takes the last of a chain to the next table.
 */
static struct entry *find_entry(struct side_store *store, const struct inode *inode)
{
	struct rhashtable *hash = &store->by_inode;
	struct bucket_table *table = rht_dereference_rcu(hash->tbl, hash);
	struct rhash_head *node;
	struct entry *entry;
	unsigned int bucket;

	for (; table; table = rht_dereference_rcu(table->future_tbl, hash)) {
		bucket = rht_key_hashfn(hash, table, &inode, hash_params);
		rht_for_each_entry_rcu(entry, node, table, bucket, node) {
			if (entry->inode == inode)
				return entry;
		}
		/* As in __rhashtable_lookup(). */
		smp_rmb();
	}
	return NULL;
}

static void spoil(struct side_store *store, struct entry *entry)
{
	if (READ_ONCE(entry->stale))
		return;
	WRITE_ONCE(entry->stale, true);
	side_count_change(store->changes);
}

/* Runs in the writer, which must not come to wait for a supplier. */
static int file_changed(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
			struct inode *dir, const struct qstr *name, u32 cookie)
{
	spoil(mark->group->private, mark_entry(mark));
	return 0;
}

static void unhash_entry(struct fsnotify_mark *mark, struct fsnotify_group *group)
{
	struct side_store *store = group->private;
	struct entry *entry = mark_entry(mark);

	WRITE_ONCE(entry->stale, true);
	rhashtable_remove_fast(&store->by_inode, &entry->node, hash_params);
}

static void free_entry_rcu(struct rcu_head *rcu)
{
	struct entry *entry = container_of(rcu, struct entry, rcu);

	side_table_put(entry->table);
	kfree(entry);
}

static void free_entry(struct fsnotify_mark *mark)
{
	call_rcu(&mark_entry(mark)->rcu, free_entry_rcu);
}

static void free_store(struct fsnotify_group *group)
{
	struct side_store *store = group->private;

	rhashtable_destroy(&store->by_inode);
	kfree(store);
}

static const struct fsnotify_ops store_ops = {
	.handle_inode_event	= file_changed,
	.freeing_mark		= unhash_entry,
	.free_mark		= free_entry,
	.free_group_priv	= free_store,
};

struct side_store *side_store_create(atomic_t *changes)
{
	struct side_store *store = kzalloc(sizeof(*store), GFP_KERNEL_ACCOUNT);
	int err = -EMFILE;

	if (!store)
		return ERR_PTR(-ENOMEM);
	store->ucounts = inc_ucount(current_user_ns(), current_euid(), UCOUNT_SFRAME_SUPPLIERS);
	if (!store->ucounts)
		goto free;
	err = rhashtable_init(&store->by_inode, &hash_params);
	if (err)
		goto uncount;
	store->group = fsnotify_alloc_group(&store_ops, FSNOTIFY_GROUP_USER);
	err = PTR_ERR_OR_ZERO(store->group);
	if (err)
		goto destroy_hash;

	store->group->private = store;
	store->changes = changes;
	xa_init_flags(&store->claims, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	scoped_guard(spinlock, &stores_lock)
		list_add_rcu(&store->node, &stores);
	return store;

destroy_hash:
	rhashtable_destroy(&store->by_inode);
uncount:
	dec_ucount(store->ucounts, UCOUNT_SFRAME_SUPPLIERS);
free:
	kfree(store);
	return ERR_PTR(err);
}

/* An RCU grace period must pass between this and side_store_destroy(). */
void side_store_close(struct side_store *store)
{
	scoped_guard(spinlock, &stores_lock)
		list_del_rcu(&store->node);
	dec_ucount(store->ucounts, UCOUNT_SFRAME_SUPPLIERS);
}

/* May sleep. */
void side_store_destroy(struct side_store *store)
{
	struct entry *entry;
	unsigned long id;

	xa_for_each(&store->claims, id, entry)
		fsnotify_put_mark(&entry->mark);
	xa_destroy(&store->claims);
	fsnotify_destroy_group(store->group);
}

/* Nothing reports a store through a mapping, so making one has to count as a write. */
void __unwind_side_mmap_writable(struct file *file)
{
	struct inode *inode = side_inode(file);
	struct side_store *store;
	struct entry *entry;

	/* Pairs with check_unmapped(), and with the cache's watch_file(). */
	smp_mb();
	unwind_cache_mmap_writable(inode);
	if (likely(!(READ_ONCE(inode->i_fsnotify_mask) & FS_CLOSE_WRITE)))
		return;

	guard(rcu)();
	list_for_each_entry_rcu(store, &stores, node) {
		entry = find_entry(store, inode);
		if (entry)
			spoil(store, entry);
	}
}

static bool is_current(const struct entry *entry, struct inode *inode)
{
	struct timespec64 mtime = inode_get_mtime(inode);

	return !READ_ONCE(entry->stale) && entry->size == i_size_read(inode) &&
	       timespec64_equal(&entry->mtime, &mtime);
}

/*
 * Needs rcu_read_lock().  If @file has a table and @table is not NULL, sets that.
 * RCU keeps it.
 */
enum side_state side_store_find(struct side_store *store, const struct file *file,
				struct side_table **table)
{
	struct inode *inode = side_inode(file);
	struct entry *entry = find_entry(store, inode);
	enum side_state unknown;

	/* It could change at any moment, so it has no table. */
	if (mapping_writably_mapped(inode->i_mapping))
		return SIDE_SETTLED;
	if (!entry)
		return SIDE_UNKNOWN;

	unknown = entry->version + 1 < MAX_AWAITED ? SIDE_UNKNOWN : SIDE_CHANGING;
	if (!is_current(entry, inode))
		return unknown;
	/* Pairs with settle(). */
	if (!smp_load_acquire(&entry->answered))
		return entry->version < MAX_AWAITED ? SIDE_CLAIMED : SIDE_UNAWAITED;
	/* One container's path must not cost the others their table. */
	if (entry->denied.dentry && !path_equal(&entry->denied, file_user_path(file)))
		return unknown == SIDE_CHANGING && jiffies - entry->denied_at < RETRY_PAUSE ?
		       SIDE_UNAWAITED : unknown;

	if (table)
		*table = entry->table;
	return SIDE_SETTLED;
}

/* Returns the next entry's version, or -EEXIST if the one for @inode is still good. */
static int remove_stale(struct side_store *store, struct inode *inode, bool *was_denied)
{
	struct fsnotify_mark *mark = fsnotify_find_inode_mark(inode, store->group);
	struct entry *entry;
	int ret = -EEXIST;

	if (!mark)
		return 0;
	entry = mark_entry(mark);
	if (!is_current(entry, inode) || entry->denied.dentry) {
		ret = min(entry->version + 1, MAX_AWAITED);
		*was_denied = is_current(entry, inode);
		/* A denied entry has no table, so no cached rule has come from it. */
		if (!*was_denied)
			spoil(store, entry);
		fsnotify_destroy_mark(mark, store->group);
	}
	fsnotify_put_mark(mark);
	return ret;
}

/* Either this sees a new mapping, or that sees the mark which has just been added. */
static int check_unmapped(struct inode *inode)
{
	/* Pairs with the one in __unwind_side_mmap_writable(). */
	smp_mb();
	return mapping_writably_mapped(inode->i_mapping) ? -ETXTBSY : 0;
}

/*
 * Starts to watch @inode, which the caller holds.  The supplier reads the file only
 * after this, so any write that it might miss makes its answer stale.  Needs the
 * supplier's lock.
 */
int side_store_claim(struct side_store *store, struct inode *inode, u32 *id)
{
	bool was_denied = false;
	int err, version = remove_stale(store, inode, &was_denied);
	struct entry *entry;

	if (version < 0)
		return version;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	if (!entry)
		return -ENOMEM;
	fsnotify_init_mark(&entry->mark, store->group);
	entry->mark.mask = FS_MODIFY | FS_CLOSE_WRITE;
	entry->mark.flags |= FSNOTIFY_MARK_FLAG_NO_IREF;
	entry->inode = inode;
	entry->version = version;
	entry->was_denied = was_denied;
	entry->size = i_size_read(inode);
	entry->mtime = inode_get_mtime(inode);

	/* Hashed first, since the mark can be destroyed as soon as it is added. */
	err = rhashtable_lookup_insert_fast(&store->by_inode, &entry->node, hash_params) ?:
	      fsnotify_add_inode_mark(&entry->mark, inode, 0) ?: check_unmapped(inode) ?:
	      xa_alloc_cyclic(&store->claims, id, entry, xa_limit_32b, &store->next_id,
			      GFP_KERNEL);
	if (err >= 0)
		return 0;

	unhash_entry(&entry->mark, store->group);
	fsnotify_destroy_mark(&entry->mark, store->group);
	fsnotify_put_mark(&entry->mark);
	return err;
}

static void settle(struct entry *entry)
{
	/* Pairs with side_store_find(). */
	smp_store_release(&entry->answered, true);
	fsnotify_put_mark(&entry->mark);
}

/*
 * @read has the data of the supplier's descriptor now.  If an overlay has copied the
 * file up, that is another inode, and the supplier may have read someone's changes.
 * NULL takes the claim back.  Takes a reference of its own to @table, which may be NULL,
 * and needs the supplier's lock.
 */
int side_store_answer(struct side_store *store, u32 id, const struct inode *read,
		      struct side_table *table)
{
	struct entry *entry = xa_erase(&store->claims, id);
	bool stale;

	if (!entry)
		return -ENOENT;

	stale = READ_ONCE(entry->stale) || read != entry->inode;
	if (stale) {
		WRITE_ONCE(entry->stale, true);
	} else if (table) {
		refcount_inc(&table->users);
		entry->table = table;
	}
	settle(entry);
	return stale ? -ESTALE : 0;
}

/*
 * Ends a claim with no table for those who map the file by @path.  Needs the same lock.
 * Returns whether the file is denied for the first time.
 */
bool side_store_deny(struct side_store *store, u32 id, const struct path *path)
{
	struct entry *entry = xa_erase(&store->claims, id);
	bool first;

	if (!entry)
		return false;
	first = !entry->was_denied;
	entry->denied = *path;
	entry->denied_at = jiffies;
	settle(entry);
	return first;
}

static int __init side_store_init(void)
{
	init_user_ns.ucount_max[UCOUNT_SFRAME_SUPPLIERS] = MAX_OF_USER;
	return 0;
}
subsys_initcall(side_store_init);
