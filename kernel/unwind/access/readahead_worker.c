// SPDX-License-Identifier: GPL-2.0
/*
 * Reads that a walk must be able to give up on.  Some file systems, such as FUSE, read
 * ahead synchronously, and not even SIGKILL ends that wait.  So a worker starts the read,
 * and only the worker is stuck if the server never answers.
 */
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/mount.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/unwind_mount.h>
#include <linux/workqueue.h>

#include "readahead.h"
#include "wait.h"

/*
 * A read may hang for ever, so the number of reads is limited, and neither one file system nor
 * one user may use them all up.  Reads from servers and reads from disks are counted apart, so
 * that file servers that have stopped answering do not block reads from a disk.
 */
#define MAX_READS		256
#define MAX_READS_OF_USER	64
#define MAX_READS_OF_FS		32

/**
 * struct worker_read - a read that a worker starts for a walk
 * @work: Starts the read.
 * @node: In @reads, until the worker is done.
 * @started: Completed once the folio is in the page cache, if it ever will be.
 * @users: One for the worker, and one for the walk until it stops waiting.
 * @file: What to read.  The worker drops the reference.
 * @memcg: Pays for the pages.  The worker drops the reference.
 * @mnt: The mount on which the task sees @file.  Only compared, since it may be freed.
 * @sb: The file system that has the data of @file.  Only compared, for the same reason.
 * @uid: The user who opened @file, or mounted the overlay that @file is in.
 * @has_server: The result of unwind_file_has_server() for @file.
 * @pos: Where to start reading.
 * @len: How many bytes to read.
 */
struct worker_read {
	struct work_struct	work;
	struct list_head	node;
	struct completion	started;
	refcount_t		users;
	struct file		*file;
	struct mem_cgroup	*memcg;
	const struct vfsmount	*mnt;
	const struct super_block *sb;
	kuid_t			uid;
	bool			has_server;
	u64			pos;
	size_t			len;
};

static struct workqueue_struct *read_wq __ro_after_init;
static LIST_HEAD(reads);
static DEFINE_SPINLOCK(reads_lock);

static void put_read(struct worker_read *read)
{
	if (refcount_dec_and_test(&read->users))
		kfree(read);
}

static void run_read(struct work_struct *work)
{
	struct worker_read *read = container_of(work, struct worker_read, work);
	/* Act as the file's opener: a FUSE server in a user namespace rejects the worker's ids. */
	const struct cred *cred = override_creds(read->file->f_cred);
	struct mem_cgroup *memcg = set_active_memcg(read->memcg);

	unwind_start_read(read->file, read->pos, read->len);
	set_active_memcg(memcg);
	revert_creds(cred);

	mem_cgroup_put(read->memcg);
	/*
	 * fput() would defer the release.  But umount waits only until the read is off the
	 * list, so the file must be released before that.
	 */
	__fput_sync(read->file);
	scoped_guard(spinlock, &reads_lock)
		list_del(&read->node);
	complete(&read->started);
	put_read(read);
}

/* Adds @read to the list of reads.  Returns false if that would exceed one of the limits. */
static bool admit(struct worker_read *read)
{
	unsigned int nr = 0, nr_of_user = 0, nr_of_fs = 0;
	struct worker_read *other;
	bool has_room;

	spin_lock(&reads_lock);
	list_for_each_entry(other, &reads, node) {
		if (other->has_server != read->has_server)
			continue;
		nr++;
		nr_of_user += uid_eq(other->uid, read->uid);
		nr_of_fs += other->sb == read->sb;
	}
	has_room = nr < MAX_READS && nr_of_user < MAX_READS_OF_USER && nr_of_fs < MAX_READS_OF_FS;
	if (has_room)
		list_add(&read->node, &reads);
	spin_unlock(&reads_lock);
	return has_room;
}

static struct worker_read *queue_read(struct file *file, u64 pos, size_t len, gfp_t gfp)
{
	struct worker_read *read = kmalloc(sizeof(*read), gfp | __GFP_ACCOUNT | __GFP_NOWARN);

	if (!read)
		return NULL;
	*read = (struct worker_read) {
		.users = REFCOUNT_INIT(2),
		.file = file,
		.mnt = file_user_path(file)->mnt,
		.sb = file_inode(file)->i_sb,
		.uid = file->f_cred->fsuid,
		.has_server = unwind_file_has_server(file),
		.pos = pos,
		.len = len,
	};
	if (!read_wq || !admit(read)) {
		kfree(read);
		return NULL;
	}

	get_file(file);
	read->memcg = get_mem_cgroup_from_mm(current->mm);
	INIT_WORK(&read->work, run_read);
	init_completion(&read->started);
	queue_work(read_wq, &read->work);
	return read;
}

/**
 * unwind_worker_read - have a worker call unwind_start_read(), and wait until it has
 * @reader: The walk that waits.
 * @file: What to read.
 * @pos: Where to start.
 * @len: How many bytes.
 *
 * Context: May sleep, for as long as @reader allows.
 * Return: 0, or -EFAULT if the walk has to do without the bytes.
 */
int unwind_worker_read(struct unwind_reader *reader, struct file *file, u64 pos, size_t len)
{
	u64 since = ktime_get_ns();
	struct worker_read *read;
	int err = 0;

	read = queue_read(file, pos, len, GFP_KERNEL | __GFP_RETRY_MAYFAIL);
	if (!read) {
		reader->gave_up = true;
		return -EFAULT;
	}
	while (!err && !completion_done(&read->started))
		err = unwind_poll(reader, since);
	put_read(read);
	return err;
}

/* As unwind_worker_read(), but without the wait.  A later walk finds the bytes cached. */
void unwind_worker_prefetch(struct file *file, u64 pos, size_t len)
{
	struct worker_read *read = queue_read(file, pos, len, GFP_NOWAIT);

	if (read)
		put_read(read);
}

/* Whether a worker keeps @mnt, or another mount of the same file system, busy */
static bool uses_mount(const struct vfsmount *mnt)
{
	struct worker_read *read;
	bool found = false;

	spin_lock(&reads_lock);
	list_for_each_entry(read, &reads, node)
		found |= read->mnt == mnt || read->sb == mnt->mnt_sb;
	spin_unlock(&reads_lock);
	return found;
}

/* Waits until no worker keeps @mnt busy, or until @deadline.  See unwind_umount(). */
void unwind_worker_umount(const struct vfsmount *mnt, unsigned long deadline)
{
	while (uses_mount(mnt) && time_before(jiffies, deadline) && !fatal_signal_pending(current))
		schedule_timeout_killable(1);
}

static int __init unwind_worker_init(void)
{
	read_wq = alloc_workqueue("unwind_fetch", WQ_UNBOUND, 2 * MAX_READS);
	if (!read_wq)
		return -ENOMEM;
	/* Otherwise each NUMA node would have only its share of the workers. */
	workqueue_set_min_active(read_wq, 2 * MAX_READS);
	return 0;
}
subsys_initcall(unwind_worker_init);
