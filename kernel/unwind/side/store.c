// SPDX-License-Identifier: GPL-2.0
/*
 * One supplier's tables, by inode.  A supplier first "claims" a file, which starts watching the
 * file for changes, then reads it, and then ends the claim with an answer.
 *
 * Each entry is an fsnotify mark, which reports writes to the file and holds no reference to
 * the inode.  So a table is freed when its file is deleted, unmounted or evicted.
 */
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/init.h>
#include <linux/mm.h>
#include <linux/rbtree_latch.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/unwind_side.h>
#include <linux/user_namespace.h>
#include <linux/xarray.h>

#include "store.h"
#include "supplier.h"
#include "table.h"

/* Tasks wait for only this many versions of a file, in case the file is written all the time. */
#define MAX_AWAITED	8
/*
 * Once a file has had MAX_AWAITED entries, a failure to open it delays the next request by this
 * many jiffies.
 */
#define RETRY_PAUSE	HZ
/* The default of the sysctl user.max_sframe_suppliers.  It equals inotify's max_user_instances. */
#define MAX_SUPPLIERS_PER_USER	128

/**
 * struct side_store - the files that one supplier has claimed, and their tables
 * @group: The fsnotify group that owns the entries.  The store is freed with the group.
 * @by_inode: The entries, for walks.  A latch tree can be searched under RCU, even in an NMI.
 * @tree_lock: Serializes the changes to @by_inode.
 * @claims: The entries that await an answer, by claim id, each with a reference.
 * @next_id: Where the search for a free id in @claims begins.
 * @node: In unwind_side_stores.
 * @supplier: The owner of the store.  It outlives the last fsnotify event.
 * @ucounts: Limits the stores of a user, since each mark slows down the writers of its file.
 */
struct side_store {
	struct fsnotify_group	*group;
	struct latch_tree_root	by_inode;
	spinlock_t		tree_lock;	/* for changes to by_inode */
	struct xarray		claims;
	u32			next_id;
	struct list_head	node;
	struct unwind_supplier	*supplier;
	struct ucounts		*ucounts;
};

/**
 * struct entry - what a supplier knows about one version of a file's contents
 * @mark: Watches the file, and holds the entry's reference count.
 * @node: In &side_store.by_inode, if @in_tree is set.
 * @inode: The key.  Never dereferenced, since the inode can be freed once @stale is set.
 * @size: The size of the file when it was claimed.
 * @mtime: The mtime of the file when it was claimed.  With @size, this detects writes by
 *	other machines to a network file system, which fsnotify does not report.
 * @version: How many entries for @inode came before this one, up to MAX_AWAITED.
 * @denied: If set, the path by which the supplier could not open the file.  Only compared.
 * @denied_at: When @denied was set, in jiffies.
 * @was_denied: The entry that this one replaced also had @denied set.
 * @in_tree: @node is in the tree.  Protected by &side_store.tree_lock.
 * @stale: The file has changed or gone.
 * @answered: The claim has ended, so @table and @denied are final.
 * @table: The supplier's table, with a reference, or NULL if the supplier has none.
 * @layout: If the file is an interpreter, the supplier's layout for it.  Set once.
 * @rcu: Delays the freeing, since a walk may still be using an entry that was removed.
 */
struct entry {
	struct fsnotify_mark	mark;
	struct latch_tree_node	node;
	struct inode		*inode;
	loff_t			size;
	struct timespec64	mtime;
	unsigned int		version;
	struct path		denied;
	unsigned long		denied_at;
	bool			was_denied;
	bool			in_tree;
	bool			stale;
	bool			answered;
	struct side_table	*table;
	struct unwind_interp_layout *layout;
	struct rcu_head		rcu;
};

/* The stores of all open suppliers.  Read under RCU, and changed under stores_lock. */
LIST_HEAD(unwind_side_stores);
static DEFINE_SPINLOCK(stores_lock);

static struct entry *mark_entry(struct fsnotify_mark *mark)
{
	return container_of(mark, struct entry, mark);
}

static __always_inline unsigned long node_key(struct latch_tree_node *node)
{
	return (unsigned long)container_of(node, struct entry, node)->inode;
}

static __always_inline bool entry_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return node_key(a) < node_key(b);
}

static __always_inline int entry_compare(void *inode, struct latch_tree_node *node)
{
	if ((unsigned long)inode < node_key(node))
		return -1;
	return (unsigned long)inode > node_key(node);
}

static const struct latch_tree_ops tree_ops = { .less = entry_less, .comp = entry_compare };

/* The caller holds rcu_read_lock() or @store->tree_lock. */
static struct entry *find_entry(struct side_store *store, struct inode *inode)
{
	struct latch_tree_node *node = latch_tree_find(inode, &store->by_inode, &tree_ops);

	return node ? container_of(node, struct entry, node) : NULL;
}

static int insert_entry(struct side_store *store, struct entry *entry)
{
	guard(spinlock)(&store->tree_lock);
	if (find_entry(store, entry->inode))
		return -EEXIST;
	latch_tree_insert(&entry->node, &store->by_inode, &tree_ops);
	entry->in_tree = true;
	return 0;
}

static void mark_stale(struct side_store *store, struct entry *entry)
{
	if (READ_ONCE(entry->stale))
		return;
	WRITE_ONCE(entry->stale, true);
	side_supplier_changed(store->supplier);
}

/* Runs in the task that writes the file, so it must take no lock that a supplier can hold. */
static int file_changed(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
			struct inode *dir, const struct qstr *name, u32 cookie)
{
	mark_stale(mark->group->private, mark_entry(mark));
	return 0;
}

/*
 * Takes the entry out of the tree when fsnotify destroys its mark.  A failed claim calls this
 * function too, so the entry may be out of the tree already.
 */
static void remove_entry(struct fsnotify_mark *mark, struct fsnotify_group *group)
{
	struct side_store *store = group->private;
	struct entry *entry = mark_entry(mark);

	WRITE_ONCE(entry->stale, true);
	spin_lock(&store->tree_lock);
	if (entry->in_tree)
		latch_tree_erase(&entry->node, &store->by_inode, &tree_ops);
	entry->in_tree = false;
	spin_unlock(&store->tree_lock);
}

static void free_entry_rcu(struct rcu_head *rcu)
{
	struct entry *entry = container_of(rcu, struct entry, rcu);

	side_table_put(entry->table);
	kfree(entry->layout);
	kfree(entry);
}

static void free_entry(struct fsnotify_mark *mark)
{
	call_rcu(&mark_entry(mark)->rcu, free_entry_rcu);
}

static void free_store(struct fsnotify_group *group)
{
	kfree(group->private);
}

static const struct fsnotify_ops store_ops = {
	.handle_inode_event	= file_changed,
	.freeing_mark		= remove_entry,
	.free_mark		= free_entry,
	.free_group_priv	= free_store,
};

/**
 * side_store_create - make an empty store
 * @supplier: The owner, which must stay allocated until side_store_destroy() has returned.
 *
 * Context: May sleep.
 * Return: The store, -EMFILE if current's user has too many, or another error pointer.
 */
struct side_store *side_store_create(struct unwind_supplier *supplier)
{
	struct side_store *store = kzalloc(sizeof(*store), GFP_KERNEL_ACCOUNT);
	int err = -EMFILE;

	if (!store)
		return ERR_PTR(-ENOMEM);
	store->ucounts = inc_ucount(current_user_ns(), current_euid(), UCOUNT_SFRAME_SUPPLIERS);
	if (!store->ucounts)
		goto free;
	store->group = fsnotify_alloc_group(&store_ops, FSNOTIFY_GROUP_USER);
	err = PTR_ERR_OR_ZERO(store->group);
	if (err)
		goto uncount;

	store->group->private = store;
	store->supplier = supplier;
	seqcount_latch_init(&store->by_inode.seq);
	spin_lock_init(&store->tree_lock);
	xa_init_flags(&store->claims, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	scoped_guard(spinlock, &stores_lock)
		list_add_rcu(&store->node, &unwind_side_stores);
	return store;

uncount:
	dec_ucount(store->ucounts, UCOUNT_SFRAME_SUPPLIERS);
free:
	kfree(store);
	return ERR_PTR(err);
}

/* The first step in freeing @store.  An RCU grace period must precede side_store_destroy(). */
void side_store_close(struct side_store *store)
{
	scoped_guard(spinlock, &stores_lock)
		list_del_rcu(&store->node);
	dec_ucount(store->ucounts, UCOUNT_SFRAME_SUPPLIERS);
}

/* Frees the entries of the closed @store, and then the store.  May sleep. */
void side_store_destroy(struct side_store *store)
{
	struct entry *entry;
	unsigned long id;

	xa_for_each(&store->claims, id, entry)
		fsnotify_put_mark(&entry->mark);
	xa_destroy(&store->claims);
	fsnotify_destroy_group(store->group);
}

/* The slow path of unwind_side_mmap_writable().  See check_unmapped() for the ordering. */
void __unwind_side_mmap_writable(struct file *file)
{
	struct inode *inode = side_inode(file);
	struct side_store *store;
	struct entry *entry;

	if (likely(!(READ_ONCE(inode->i_fsnotify_mask) & FS_CLOSE_WRITE)))
		return;

	guard(rcu)();
	list_for_each_entry_rcu(store, &unwind_side_stores, node) {
		entry = find_entry(store, inode);
		if (entry)
			mark_stale(store, entry);
	}
}

static bool is_current(const struct entry *entry, struct inode *inode)
{
	struct timespec64 mtime = inode_get_mtime(inode);

	return !READ_ONCE(entry->stale) && entry->size == i_size_read(inode) &&
	       timespec64_equal(&entry->mtime, &mtime);
}

/**
 * side_store_find - look up what a supplier knows about a file
 * @store: The supplier's store.
 * @file: The mapped file.
 * @table: May be NULL.  If the supplier has answered, takes the table, which RCU keeps alive.
 *
 * Context: Any, under rcu_read_lock().
 * Return: The state of @file.
 */
enum side_state side_store_find(struct side_store *store, const struct file *file,
				struct side_table **table)
{
	struct inode *inode = side_inode(file);
	struct entry *entry = find_entry(store, inode);
	enum side_state unknown;

	/* A file with a shared writable mapping can change unnoticed, so it gets no table. */
	if (mapping_writably_mapped(inode->i_mapping))
		return SIDE_RESOLVED;
	if (!entry)
		return SIDE_UNKNOWN;

	unknown = entry->version + 1 < MAX_AWAITED ? SIDE_UNKNOWN : SIDE_CHANGING;
	if (!is_current(entry, inode))
		return unknown;
	/* Pairs with end_claim(). */
	if (!smp_load_acquire(&entry->answered))
		return entry->version < MAX_AWAITED ? SIDE_CLAIMED : SIDE_UNAWAITED;
	/* The supplier may be able to open the file by another path, in another container. */
	if (entry->denied.dentry && !path_equal(&entry->denied, file_user_path(file)))
		return unknown == SIDE_CHANGING && jiffies - entry->denied_at < RETRY_PAUSE ?
		       SIDE_UNAWAITED : unknown;

	if (table)
		*table = entry->table;
	return SIDE_RESOLVED;
}

/* Whether the claim @id has no answer yet, and is for @file as it is now.  Needs RCU. */
bool side_store_claim_is_current(struct side_store *store, u32 id, const struct file *file)
{
	const struct entry *entry = xa_load(&store->claims, id);
	struct inode *inode = side_inode(file);

	return entry && entry->inode == inode && is_current(entry, inode);
}

/*
 * Removes the entry for @inode if the file has changed, or if the supplier could not open it.
 * Returns the version number for the new entry, or -EEXIST if the present entry is still valid.
 */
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
			mark_stale(store, entry);
		fsnotify_destroy_mark(mark, store->group);
	}
	fsnotify_put_mark(mark);
	return ret;
}

/*
 * Returns -ETXTBSY if @inode has a shared writable mapping.  Call this after adding the mark.
 * Either this function sees a new shared writable mapping, or unwind_side_mmap_writable() sees
 * the store and the mark.
 *
 * i_mmap_rwsem orders the two sides.  mmap() raises i_mmap_writable in vma_link_file(), with
 * that lock held for writing, before it calls the hook.  (If mmap() extends a VMA instead,
 * that VMA has already been counted in the same way.)  hugetlbfs takes the same path.  On
 * overlayfs the VMA is linked to the backing file, whose inode is the one that side_inode()
 * returns.
 */
static int check_unmapped(struct inode *inode)
{
	struct address_space *mapping = inode->i_mapping;
	bool mapped;

	i_mmap_lock_read(mapping);
	mapped = mapping_writably_mapped(mapping);
	i_mmap_unlock_read(mapping);
	return mapped ? -ETXTBSY : 0;
}

/**
 * side_store_claim - start to watch a file, for which the supplier is going to answer
 * @store: The supplier's store.
 * @inode: The inode that has the file's data.  The caller holds a reference.
 * @id: Set on success to the id of the claim.
 *
 * The supplier reads the file only after this call, so any write that the supplier might miss
 * makes its answer stale.
 *
 * Context: May sleep.  The supplier's lock must be held.
 * Return: 0, -EEXIST if the file has a valid claim or answer, -ETXTBSY if it has a shared
 * writable mapping, or another error.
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

	/* Insert the entry first, since the mark can be destroyed as soon as it is added. */
	err = insert_entry(store, entry) ?:
	      fsnotify_add_inode_mark(&entry->mark, inode, 0) ?: check_unmapped(inode) ?:
	      xa_alloc_cyclic(&store->claims, id, entry, xa_limit_32b, &store->next_id,
			      GFP_KERNEL);
	if (err >= 0)
		return 0;

	remove_entry(&entry->mark, store->group);
	fsnotify_destroy_mark(&entry->mark, store->group);
	fsnotify_put_mark(&entry->mark);
	return err;
}

static void end_claim(struct side_store *store, u32 id, struct entry *entry)
{
	/* Pairs with side_store_find(). */
	smp_store_release(&entry->answered, true);
	/* A walk that finds the claim gone must find the answer.  Pairs with find_part(). */
	smp_wmb();
	xa_erase(&store->claims, id);
	fsnotify_put_mark(&entry->mark);
}

/**
 * side_store_answer - end a claim with the supplier's answer
 * @store: The supplier's store.
 * @id: The id of the claim.
 * @read: The inode that now backs the supplier's descriptor, or NULL to cancel the claim.  If
 *	overlayfs has copied the file up, this is not the claimed inode, and the supplier may
 *	have read other bytes than those that are mapped.
 * @table: The table, or NULL if there is none.  The store takes a reference of its own.
 *
 * Context: May sleep.  The supplier's lock must be held.
 * Return: 0, -ENOENT if there is no such claim, or -ESTALE if the answer is discarded.
 */
int side_store_answer(struct side_store *store, u32 id, const struct inode *read,
		      struct side_table *table)
{
	struct entry *entry = xa_load(&store->claims, id);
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
	end_claim(store, id, entry);
	return stale ? -ESTALE : 0;
}

/**
 * side_store_deny - end a claim because the supplier may not open the file
 * @store: The supplier's store.
 * @id: The id of the claim.
 * @path: The path that failed.  A task that maps the file by another path asks again.
 *
 * Context: May sleep.  The supplier's lock must be held.
 * Return: Whether this is the first denial for this version of the file.
 */
bool side_store_deny(struct side_store *store, u32 id, const struct path *path)
{
	struct entry *entry = xa_load(&store->claims, id);
	bool first;

	if (!entry)
		return false;
	first = !entry->was_denied;
	entry->denied = *path;
	entry->denied_at = jiffies;
	end_claim(store, id, entry);
	return first;
}

/**
 * side_store_set_layout - keep an interpreter's layout for a file that is claimed
 * @store: The supplier's store.
 * @id: The id of the claim.
 * @layout: From kmalloc().  On success the store owns it.
 *
 * Context: The supplier's lock must be held.
 * Return: 0, -ENOENT if there is no such claim, or -EEXIST if the file has a layout.
 */
int side_store_set_layout(struct side_store *store, u32 id, struct unwind_interp_layout *layout)
{
	struct entry *entry = xa_load(&store->claims, id);

	if (!entry)
		return -ENOENT;
	if (entry->layout)
		return -EEXIST;
	/* Pairs with side_store_find_layout(). */
	smp_store_release(&entry->layout, layout);
	return 0;
}

/* Returns the layout for @file as it is now, or NULL.  Needs RCU, which keeps the layout alive. */
const struct unwind_interp_layout *side_store_find_layout(struct side_store *store,
							  const struct file *file)
{
	struct inode *inode = side_inode(file);
	struct entry *entry = find_entry(store, inode);

	/* Pairs with side_store_set_layout(). */
	return entry && is_current(entry, inode) ? smp_load_acquire(&entry->layout) : NULL;
}

static int __init side_store_init(void)
{
	init_user_ns.ucount_max[UCOUNT_SFRAME_SUPPLIERS] = MAX_SUPPLIERS_PER_USER;
	return 0;
}
subsys_initcall(side_store_init);
