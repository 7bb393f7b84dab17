// SPDX-License-Identifier: GPL-2.0
/*
 * Starting the read of a file that a walk needs.  Some file systems read ahead
 * synchronously, and not even SIGKILL ends that wait, so a worker does it.
 */
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/fadvise.h>
#include <linux/memcontrol.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "internal.h"

/*
 * Each may be stuck for good, and neither one mount nor one uid may use them all up.  Reads
 * from servers and from disks are counted apart, so that dead servers stop no disk's.
 */
#define MAX_FETCHES		256
#define MAX_FETCHES_OF_USER	64
#define MAX_FETCHES_OF_FS	32

/**
 * struct fetch - a read that a worker starts for a walk
 * @work: Starts it.
 * @node: In @fetches, until then.
 * @started: By then, the folio is in the page cache if it ever will be.
 * @users: The worker, and the walk until it gives up.
 * @file: With a reference, which the worker drops.
 * @memcg: Pays for the pages.  Likewise.
 * @mnt: Where the task sees @file.  Never followed, since this outlasts @file.
 * @sb: The file system that has its data.  Likewise.
 * @uid: Of whoever opened the file, or mounted the overlay that it is in.
 * @remote: As unwind_is_remote() says.
 * @pos: From where.
 * @len: How much.
 */
struct fetch {
	struct work_struct	work;
	struct list_head	node;
	struct completion	started;
	refcount_t		users;
	struct file		*file;
	struct mem_cgroup	*memcg;
	const struct vfsmount	*mnt;
	const struct super_block *sb;
	kuid_t			uid;
	bool			remote;
	u64			pos;
	size_t			len;
};

static struct workqueue_struct *fetch_wq __ro_after_init;
static LIST_HEAD(fetches);
static DEFINE_SPINLOCK(fetches_lock);

/* Whether its pages may come from a server, which can take a request and never answer. */
bool unwind_is_remote(const struct file *file)
{
	const struct address_space *mapping = file->f_mapping;
	const struct file_system_type *type = mapping->host->i_sb->s_type;

	/* FUSE has a server even where it has a device. */
	return mapping->a_ops->read_folio &&
	       (!(type->fs_flags & FS_REQUIRES_DEV) || type->fs_flags & FS_HAS_SUBTYPE);
}

/* A task may wait for a disk as its own page faults do.  Any other wait must have an end. */
bool unwind_may_block_on(const struct unwind_reader *reader, const struct file *file)
{
	return !reader->outside && !reader->brief && !unwind_is_remote(file);
}

static void start_reading(struct file *file, u64 pos, size_t len)
{
	struct address_space *mapping = file->f_mapping;
	struct folio *folio;

	/* This brings a page back from swap, and leaves a hole alone. */
	if (shmem_file(file)) {
		if (!shmem_get_folio(mapping->host, pos >> PAGE_SHIFT, 0, &folio, SGP_READ) &&
		    folio) {
			folio_unlock(folio);
			folio_put(folio);
		}
		return;
	}

	/* XFS's own takes the inode's lock, which a writer can hold for ever. */
	generic_fadvise(file, pos, len, POSIX_FADV_WILLNEED);
	if (!mapping->a_ops->read_folio)
		return;

	/* Readahead can be turned off, or fail. */
	folio = filemap_get_folio(mapping, pos >> PAGE_SHIFT);
	if (!IS_ERR(folio)) {
		bool has_failed = !folio_test_locked(folio) && !folio_test_uptodate(folio);

		folio_put(folio);
		if (!has_failed)
			return;
	}
	filemap_invalidate_lock_shared(mapping);
	folio = read_mapping_folio(mapping, pos >> PAGE_SHIFT, file);
	filemap_invalidate_unlock_shared(mapping);
	if (!IS_ERR(folio))
		folio_put(folio);
}

static void put_fetch(struct fetch *fetch)
{
	if (refcount_dec_and_test(&fetch->users))
		kfree(fetch);
}

static void run_fetch(struct work_struct *work)
{
	struct fetch *fetch = container_of(work, struct fetch, work);
	/* A server in a user namespace does not know the worker's own ids. */
	const struct cred *cred = override_creds(fetch->file->f_cred);
	struct mem_cgroup *memcg = set_active_memcg(fetch->memcg);

	start_reading(fetch->file, fetch->pos, fetch->len);
	set_active_memcg(memcg);
	revert_creds(cred);

	mem_cgroup_put(fetch->memcg);
	/* Not by fput(), which a worker puts off: umount waits only while this is listed. */
	__fput_sync(fetch->file);
	scoped_guard(spinlock, &fetches_lock)
		list_del(&fetch->node);
	complete(&fetch->started);
	put_fetch(fetch);
}

static bool admit(struct fetch *fetch)
{
	unsigned int nr = 0, nr_of_user = 0, nr_of_fs = 0;
	struct fetch *other;
	bool has_room;

	spin_lock(&fetches_lock);
	list_for_each_entry(other, &fetches, node) {
		if (other->remote != fetch->remote)
			continue;
		nr++;
		nr_of_user += uid_eq(other->uid, fetch->uid);
		nr_of_fs += other->sb == fetch->sb;
	}
	has_room = nr < MAX_FETCHES && nr_of_user < MAX_FETCHES_OF_USER &&
		   nr_of_fs < MAX_FETCHES_OF_FS;
	if (has_room)
		list_add(&fetch->node, &fetches);
	spin_unlock(&fetches_lock);
	return has_room;
}

static struct fetch *queue_fetch(struct file *file, u64 pos, size_t len, gfp_t gfp)
{
	struct fetch *fetch = kmalloc(sizeof(*fetch), gfp | __GFP_ACCOUNT | __GFP_NOWARN);

	if (!fetch)
		return NULL;
	*fetch = (struct fetch) {
		.users = REFCOUNT_INIT(2),
		.file = file,
		.mnt = file_user_path(file)->mnt,
		.sb = file_inode(file)->i_sb,
		.uid = file->f_cred->fsuid,
		.remote = unwind_is_remote(file),
		.pos = pos,
		.len = len,
	};
	if (!fetch_wq || !admit(fetch)) {
		kfree(fetch);
		return NULL;
	}

	get_file(file);
	fetch->memcg = get_mem_cgroup_from_mm(current->mm);
	INIT_WORK(&fetch->work, run_fetch);
	init_completion(&fetch->started);
	queue_work(fetch_wq, &fetch->work);
	return fetch;
}

/* Returns 0 once the bytes are on their way to the page cache, if they ever will be. */
int unwind_fetch(struct unwind_reader *reader, struct file *file, u64 pos, size_t len)
{
	u64 since = ktime_get_ns();
	struct fetch *fetch;
	int err = 0;

	if (unwind_may_block_on(reader, file)) {
		start_reading(file, pos, len);
		return 0;
	}

	fetch = queue_fetch(file, pos, len, GFP_KERNEL | __GFP_RETRY_MAYFAIL);
	if (!fetch) {
		reader->gave_up = true;
		return -EFAULT;
	}
	while (!err && !completion_done(&fetch->started))
		err = unwind_poll(reader, since);
	put_fetch(fetch);
	return err;
}

/* As unwind_fetch(), for a task that may not sleep.  A later walk finds the bytes. */
void unwind_prefetch(struct file *file, u64 pos, size_t len)
{
	struct fetch *fetch = queue_fetch(file, pos, len, GFP_NOWAIT);

	if (fetch)
		put_fetch(fetch);
}

/* Whether a worker keeps @mnt, or another mount of its file system, busy. */
bool unwind_is_fetching(const struct vfsmount *mnt)
{
	struct fetch *fetch;
	bool found = false;

	spin_lock(&fetches_lock);
	list_for_each_entry(fetch, &fetches, node)
		found |= fetch->mnt == mnt || fetch->sb == mnt->mnt_sb;
	spin_unlock(&fetches_lock);
	return found;
}

/* Keeps a fault on the page at @pos from starting to read those after it. */
void unwind_stop_readahead(struct file *file, u64 pos)
{
	struct folio *folio = filemap_get_folio(file->f_mapping, pos >> PAGE_SHIFT);

	if (IS_ERR(folio))
		return;
	/* Under writeback the flag has another meaning, and a fault ignores it. */
	if (!folio_test_writeback(folio))
		folio_clear_readahead(folio);
	folio_put(folio);
}

static int __init unwind_fetch_init(void)
{
	fetch_wq = alloc_workqueue("unwind_fetch", WQ_UNBOUND, 2 * MAX_FETCHES);
	if (!fetch_wq)
		return -ENOMEM;
	/* Or else each NUMA node would have only a share. */
	workqueue_set_min_active(fetch_wq, 2 * MAX_FETCHES);
	return 0;
}
subsys_initcall(unwind_fetch_init);
