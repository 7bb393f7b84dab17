// SPDX-License-Identifier: GPL-2.0
/*
 * The files that suppliers are asked for.
 *
 * A request holds its file, from the queue until the supplier closes its descriptor.  That
 * would keep the mount busy, for programs that know nothing of any tracer.  So umount
 * recalls the request, which then lets go of the file.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/mount.h>
#include <linux/pid.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "side.h"

/* For a read that is in progress.  If it takes longer, the mount really is busy. */
#define RECALL_PATIENCE	HZ

/* A full queue, and as many again whose descriptors are open */
#define MAX_HELD	(2 * UNWIND_SIDE_MAX_REQUESTS)

/* All that hold a file, by key_of().  The lock also guards the suppliers' queues. */
static DEFINE_HASHTABLE(requests, 10);
static DEFINE_SPINLOCK(requests_lock);

static unsigned long key_of(const struct unwind_supplier *supplier, const struct inode *inode)
{
	return (unsigned long)supplier ^ (unsigned long)inode;
}

/* The newest request that @supplier has for @inode, or NULL. */
static struct side_request *find_request(const struct unwind_supplier *supplier,
					 const struct inode *inode)
{
	struct side_request *request;

	lockdep_assert_held(&requests_lock);
	hash_for_each_possible(requests, request, node, key_of(supplier, inode)) {
		if (request->supplier == supplier && request->inode == inode && !request->recalled)
			break;
	}
	return request;
}

static bool is_unclaimed(const struct side_request *request)
{
	/* Pairs with claim_and_lend(): a request that has an id has its claim in the store. */
	return request && !smp_load_acquire(&request->id);
}

void side_request_put(struct side_request *request)
{
	if (!refcount_dec_and_test(&request->users))
		return;
	side_supplier_put(request->supplier);
	put_pid(request->asker);
	put_cred(request->taker);
	kfree(request->name);
	kfree(request);
}

static void let_go(struct side_request *request)
{
	/* Not by fput(), which would leave the mount busy until umount has returned. */
	if (request->file)
		__fput_sync(request->file);
	path_put(&request->real);
	path_put(&request->user);
	scoped_guard(spinlock, &requests_lock) {
		hash_del(&request->node);
		request->supplier->nr_held--;
	}
	side_request_put(request);
}

/* Keeps the paths and the file of @request, unless it has been recalled. */
bool side_request_pin(struct side_request *request)
{
	bool pinned;

	spin_lock(&requests_lock);
	pinned = !request->recalled;
	if (pinned)
		refcount_inc(&request->pins);
	spin_unlock(&requests_lock);
	return pinned;
}

/* May sleep. */
void side_request_unpin(struct side_request *request)
{
	if (refcount_dec_and_test(&request->pins))
		let_go(request);
}

/* Moves the request to @recalled, for unpin_all(), unless it has been recalled before. */
static void recall(struct side_request *request, struct list_head *recalled)
{
	lockdep_assert_held(&requests_lock);
	if (request->recalled)
		return;
	WRITE_ONCE(request->recalled, true);
	if (!list_empty(&request->queued))
		request->supplier->nr_queued--;
	list_move(&request->queued, recalled);
	wake_up_all(&request->supplier->answered);
}

static void unpin_all(struct list_head *recalled)
{
	struct side_request *request, *next;

	list_for_each_entry_safe(request, next, recalled, queued) {
		side_request_unpin(request);
		cond_resched();
	}
}

/* Has @request let go of its file, once nobody has it pinned.  May sleep. */
void side_request_end(struct side_request *request)
{
	LIST_HEAD(recalled);

	scoped_guard(spinlock, &requests_lock)
		recall(request, &recalled);
	unpin_all(&recalled);
}

/* Refuses further requests, and ends the waits. */
void side_queue_close(struct unwind_supplier *supplier)
{
	struct side_request *request, *next;
	LIST_HEAD(recalled);

	scoped_guard(spinlock, &requests_lock) {
		WRITE_ONCE(supplier->closed, true);
		list_for_each_entry_safe(request, next, &supplier->queue, queued)
			recall(request, &recalled);
	}
	wake_up_all(&supplier->answered);
	unpin_all(&recalled);
}

/* With passthrough, FUSE's data are those of a local file, but its server still sees an open. */
static bool opening_takes_a_server(const struct file *file)
{
	return unwind_is_remote(file) ||
	       file_user_path(file)->mnt->mnt_sb->s_type->fs_flags & FS_HAS_SUBTYPE;
}

static int enqueue(struct unwind_supplier *supplier, struct file *file, struct task_struct *task)
{
	struct inode *inode = side_inode(file);
	struct side_request *request;

	if (supplier->closed)
		return -EINVAL;
	if (is_unclaimed(find_request(supplier, inode)))
		return 0;
	if (supplier->nr_queued == UNWIND_SIDE_MAX_REQUESTS || supplier->nr_held == MAX_HELD)
		return -EAGAIN;

	request = kmalloc(sizeof(*request), GFP_NOWAIT);
	if (!request)
		return -ENOMEM;
	*request = (struct side_request) {
		.users = REFCOUNT_INIT(1),
		.pins = REFCOUNT_INIT(1),
		.supplier = supplier,
		.asker = get_task_pid(task, PIDTYPE_PID),
		.asked_at = ktime_get_ns(),
		.inode = inode,
		.real = file->f_path,
		.user = *file_user_path(file),
		.real_sb = inode->i_sb,
		.user_sb = file_user_path(file)->mnt->mnt_sb,
		.remote = opening_takes_a_server(file),
	};
	refcount_inc(&supplier->users);
	path_get(&request->real);
	path_get(&request->user);
	hash_add(requests, &request->node, key_of(supplier, inode));
	list_add_tail(&request->queued, &supplier->queue);
	supplier->nr_queued++;
	supplier->nr_held++;
	wake_up_interruptible_poll(&supplier->asked, EPOLLIN);
	return 0;
}

/* Returns 0 if @file, which @task has mapped, is now in the queue.  Does not sleep. */
int side_request(struct unwind_supplier *supplier, struct file *file, struct task_struct *task)
{
	int err;

	if (!(supplier->flags & UNWIND_SIDE_REQUESTS))
		return -EINVAL;
	spin_lock(&requests_lock);
	err = enqueue(supplier, file, task);
	spin_unlock(&requests_lock);
	return err;
}

bool side_request_pending(struct unwind_supplier *supplier)
{
	bool pending;

	spin_lock(&requests_lock);
	pending = supplier->nr_queued;
	spin_unlock(&requests_lock);
	return pending;
}

/*
 * Takes the oldest request out of the queue, pinned and with a reference; NULL if there is
 * none.  Tasks wait for it until it is claimed or ended.
 */
struct side_request *side_request_take(struct unwind_supplier *supplier)
{
	struct side_request *request;

	spin_lock(&requests_lock);
	request = list_first_entry_or_null(&supplier->queue, struct side_request, queued);
	if (request) {
		list_del_init(&request->queued);
		supplier->nr_queued--;
		refcount_inc(&request->users);
		refcount_inc(&request->pins);
	}
	spin_unlock(&requests_lock);
	return request;
}

/*
 * Whether @supplier has been asked for @file, or has claimed it, and has yet to answer.
 * If it was asked, sets *@asked_at to when.
 */
bool side_answer_is_coming(struct unwind_supplier *supplier, const struct file *file,
			   u64 *asked_at)
{
	struct side_request *request;
	bool coming = false;

	guard(rcu)();
	spin_lock(&requests_lock);
	if (!supplier->closed) {
		request = find_request(supplier, side_inode(file));
		if (request)
			*asked_at = request->asked_at;
		coming = is_unclaimed(request) ||
			 side_store_find(supplier->store, file, NULL) == SIDE_CLAIMED;
	}
	spin_unlock(&requests_lock);
	return coming;
}

/*
 * The file system's owner also takes back what was asked for through other mounts of it,
 * to which the umount may propagate, or which would keep its device in use.
 */
static bool holds_up(const struct side_request *request, const struct vfsmount *mnt, bool owner)
{
	return request->user.mnt == mnt ||
	       (owner && (request->user_sb == mnt->mnt_sb || request->real_sb == mnt->mnt_sb));
}

static bool is_on_detached_mount(const struct side_request *request)
{
	/* The flag is never cleared, and whoever sets it has this run afterwards. */
	return !request->recalled && data_race(request->user.mnt->mnt_flags) & MNT_UMOUNT;
}

/* With a NULL @mnt, recalls from all detached mounts.  Returns whether any request was found. */
static bool recall_from(const struct vfsmount *mnt, bool owner)
{
	struct side_request *request;
	LIST_HEAD(recalled);
	bool found = false;

	for (unsigned int bucket = 0; bucket < HASH_SIZE(requests); bucket++) {
		if (hlist_empty(&requests[bucket]))
			continue;
		spin_lock(&requests_lock);
		hlist_for_each_entry(request, &requests[bucket], node) {
			if (mnt ? holds_up(request, mnt, owner) : is_on_detached_mount(request)) {
				recall(request, &recalled);
				found = true;
			}
		}
		spin_unlock(&requests_lock);
	}
	unpin_all(&recalled);
	return found;
}

/**
 * unwind_side_umount - let go of the files that are held only for the sake of their tables
 * @mnt: The caller may unmount it, and is about to.
 *
 * A file that stays mapped is asked for again by a later walk.
 *
 * Context: May sleep, for a second at most unless a file system hangs.  No locks held.
 */
void unwind_side_umount(struct vfsmount *mnt)
{
	bool owner = ns_capable_noaudit(mnt->mnt_sb->s_user_ns, CAP_SYS_ADMIN);
	unsigned long deadline = jiffies + RECALL_PATIENCE;

	while ((recall_from(mnt, owner) || unwind_is_fetching(mnt)) &&
	       time_before(jiffies, deadline) && !fatal_signal_pending(current))
		schedule_timeout_killable(1);
}

static void recall_from_detached(struct work_struct *work)
{
	recall_from(NULL, false);
}

/**
 * unwind_side_mounts_detached - let go of the files on mounts that have left their namespace
 *
 * After a lazy umount, or the end of a namespace, such a file would keep the device in use.
 * A worker closes the files, since a lazy umount is what frees a user from a dead server.
 *
 * Context: Any.
 */
void unwind_side_mounts_detached(void)
{
	static DECLARE_WORK(work, recall_from_detached);

	if (!hash_empty(requests))
		queue_work(system_unbound_wq, &work);
}
