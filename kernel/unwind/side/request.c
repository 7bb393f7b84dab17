// SPDX-License-Identifier: GPL-2.0
/*
 * The queue of files whose tables a supplier is asked for.
 *
 * A request holds references to its file from the time it is queued until the supplier closes
 * the proxy file.  Those references would keep the mount busy, and make umount fail for
 * programs that know nothing of any tracer.  So umount revokes the request, which then
 * releases the file.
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
#include <linux/unwind_side.h>

#include "../access/readahead.h"
#include "request.h"
#include "store.h"

/*
 * The most requests of one supplier that may hold a file: a full queue, and as many again that
 * have been taken from the queue and whose proxy files are still open.
 */
#define MAX_HELD	(2 * UNWIND_SIDE_MAX_REQUESTS)

/*
 * Every request that still holds a file, hashed by key_of().  requests_lock protects this
 * table, and also the queue of each supplier.
 */
static DEFINE_HASHTABLE(requests, 10);
static DEFINE_SPINLOCK(requests_lock);

static unsigned long key_of(const struct unwind_supplier *supplier, const struct inode *inode)
{
	return (unsigned long)supplier ^ (unsigned long)inode;
}

/* Returns the newest unrevoked request that @supplier has for @inode, or NULL. */
static struct side_request *find_request(const struct unwind_supplier *supplier,
					 const struct inode *inode)
{
	struct side_request *request;

	lockdep_assert_held(&requests_lock);
	hash_for_each_possible(requests, request, node, key_of(supplier, inode)) {
		if (request->supplier == supplier && request->inode == inode && !request->revoked)
			break;
	}
	return request;
}

static bool is_unclaimed(const struct side_request *request)
{
	/*
	 * Pairs with claim_and_create_proxy(), which adds the claim to the store before it sets
	 * the id.
	 */
	return request && !smp_load_acquire(&request->id);
}

/*
 * Returns whether @request, which may be NULL, is still unanswered and is for the current
 * contents of @file.
 */
static bool is_open(struct unwind_supplier *supplier, const struct side_request *request,
		    const struct file *file)
{
	guard(rcu)();
	return request && (is_unclaimed(request) ||
			   side_store_claim_is_current(supplier->store, request->id, file));
}

/*
 * Drops an ordinary reference, which keeps only the structure allocated.  An active reference,
 * by contrast, keeps the request's file and paths.  Does not sleep.
 */
void side_request_put(struct side_request *request)
{
	if (!refcount_dec_and_test(&request->users))
		return;
	side_parts_destroy(&request->parts);
	side_supplier_put(request->supplier);
	put_pid(request->requester);
	put_cred(request->cred);
	kfree(request->name);
	kfree(request);
}

static void release_file(struct side_request *request)
{
	/* fput() would defer the release, and leave the mount busy until umount had returned. */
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

/**
 * side_request_get_active - keep the paths and the file of a request from being released
 * @request: The request.
 *
 * Context: Task context.  Does not sleep.
 * Return: True with an active reference taken, or false if @request has been revoked.
 */
bool side_request_get_active(struct side_request *request)
{
	bool active;

	spin_lock(&requests_lock);
	active = !request->revoked;
	if (active)
		refcount_inc(&request->active);
	spin_unlock(&requests_lock);
	return active;
}

/* Drops an active reference.  The last one releases the paths and the file.  May sleep. */
void side_request_put_active(struct side_request *request)
{
	if (refcount_dec_and_test(&request->active))
		release_file(request);
}

/*
 * Marks @request as revoked, unless it already is, and moves it to the list @revoked.  The
 * caller passes that list to put_all_active() once it has dropped requests_lock.
 */
static void revoke(struct side_request *request, struct list_head *revoked)
{
	lockdep_assert_held(&requests_lock);
	if (request->revoked)
		return;
	WRITE_ONCE(request->revoked, true);
	if (!list_empty(&request->queued))
		request->supplier->nr_queued--;
	list_move(&request->queued, revoked);
	wake_up_all(&request->supplier->answer_wait);
}

static void put_all_active(struct list_head *revoked)
{
	struct side_request *request, *next;

	list_for_each_entry_safe(request, next, revoked, queued) {
		side_request_put_active(request);
		cond_resched();
	}
}

/* Revokes @request.  Its file is released when the last active reference goes.  May sleep. */
void side_request_end(struct side_request *request)
{
	LIST_HEAD(revoked);

	scoped_guard(spinlock, &requests_lock)
		revoke(request, &revoked);
	put_all_active(&revoked);
}

/* Closes @supplier: revokes its queued requests and wakes the waiting tasks.  May sleep. */
void side_queue_close(struct unwind_supplier *supplier)
{
	struct side_request *request, *next;
	LIST_HEAD(revoked);

	scoped_guard(spinlock, &requests_lock) {
		WRITE_ONCE(supplier->closed, true);
		list_for_each_entry_safe(request, next, &supplier->queue, queued)
			revoke(request, &revoked);
	}
	wake_up_all(&supplier->answer_wait);
	put_all_active(&revoked);
}

/* A FUSE passthrough file has the data of a local file, but opening it still calls the server. */
static bool open_needs_server(const struct file *file)
{
	return unwind_file_has_server(file) ||
	       file_user_path(file)->mnt->mnt_sb->s_type->fs_flags & FS_HAS_SUBTYPE;
}

static int enqueue(struct unwind_supplier *supplier, struct file *file, struct task_struct *task)
{
	struct inode *inode = side_inode(file);
	struct side_request *request;

	if (supplier->closed)
		return -EINVAL;
	/*
	 * Reuse an unanswered request.  Walks find only the newest request for a file, so a
	 * second one would hide the partial tables that are stored in the first.
	 */
	if (is_open(supplier, find_request(supplier, inode), file))
		return 0;
	if (supplier->nr_queued == UNWIND_SIDE_MAX_REQUESTS || supplier->nr_held == MAX_HELD)
		return -EAGAIN;

	request = kmalloc(sizeof(*request), GFP_NOWAIT);
	if (!request)
		return -ENOMEM;
	*request = (struct side_request) {
		.users = REFCOUNT_INIT(1),
		.active = REFCOUNT_INIT(1),
		.supplier = supplier,
		.requester = get_task_pid(task, PIDTYPE_PID),
		.requested_at = ktime_get_ns(),
		.inode = inode,
		.real = file->f_path,
		.user = *file_user_path(file),
		.real_sb = inode->i_sb,
		.user_sb = file_user_path(file)->mnt->mnt_sb,
		.has_server = open_needs_server(file),
	};
	side_parts_init(&request->parts);
	refcount_inc(&supplier->users);
	path_get(&request->real);
	path_get(&request->user);
	hash_add(requests, &request->node, key_of(supplier, inode));
	list_add_tail(&request->queued, &supplier->queue);
	supplier->nr_queued++;
	supplier->nr_held++;
	wake_up_interruptible_poll(&supplier->request_wait, EPOLLIN);
	return 0;
}

/**
 * side_request - ask a supplier for the table of a file
 * @supplier: The supplier.
 * @file: The file.
 * @task: A thread that has @file mapped.
 *
 * Context: Task context.  Does not sleep.
 * Return: 0 if a request for @file is now pending, -EINVAL if @supplier takes no requests,
 * -EAGAIN if it has too many, or -ENOMEM.
 */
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

/* Returns whether the queue of @supplier has a request.  Task context; does not sleep. */
bool side_request_pending(struct unwind_supplier *supplier)
{
	bool pending;

	spin_lock(&requests_lock);
	pending = supplier->nr_queued;
	spin_unlock(&requests_lock);
	return pending;
}

/**
 * side_request_take - take the oldest request out of a supplier's queue
 * @supplier: The supplier.
 *
 * Tasks keep waiting for the answer after the request has left the queue.  So the caller must
 * either claim the file, which commits the supplier to answering, or call side_request_end().
 *
 * Context: Task context.  Does not sleep.
 * Return: The request, with both an ordinary and an active reference, or NULL.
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
		refcount_inc(&request->active);
	}
	spin_unlock(&requests_lock);
	return request;
}

/**
 * side_request_find - find the unanswered request for the current contents of a file
 * @supplier: The supplier.
 * @file: The mapped file.
 *
 * Context: Task context.  Does not sleep.
 * Return: The request, with a reference.  NULL if there is none, or if it has been answered.
 */
struct side_request *side_request_find(struct unwind_supplier *supplier, const struct file *file)
{
	struct side_request *request;

	spin_lock(&requests_lock);
	request = supplier->closed ? NULL : find_request(supplier, side_inode(file));
	if (is_open(supplier, request, file))
		refcount_inc(&request->users);
	else
		request = NULL;
	spin_unlock(&requests_lock);
	return request;
}

/**
 * side_answer_is_coming - check whether a supplier still owes an answer for a file
 * @supplier: The supplier.
 * @file: The mapped file.
 * @requested_at: Set to the time of the request for @file, if there is a request.
 *
 * Context: Task context.  Does not sleep.
 * Return: True if @file has been requested or claimed, and @supplier has yet to answer.
 */
bool side_answer_is_coming(struct unwind_supplier *supplier, const struct file *file,
			   u64 *requested_at)
{
	struct side_request *request;
	bool coming = false;

	guard(rcu)();
	spin_lock(&requests_lock);
	if (!supplier->closed) {
		request = find_request(supplier, side_inode(file));
		if (request)
			*requested_at = request->requested_at;
		coming = is_unclaimed(request) ||
			 side_store_find(supplier->store, file, NULL) == SIDE_CLAIMED;
	}
	spin_unlock(&requests_lock);
	return coming;
}

/*
 * Returns whether unmounting @mnt should revoke @request.  That is always so if the file was
 * reached through @mnt.  If the unmounting task has CAP_SYS_ADMIN over the file system
 * (@owner), it is also so for the other mounts of that file system: the umount may propagate to
 * those mounts, or the request may keep the block device in use.
 */
static bool keeps_busy(const struct side_request *request, const struct vfsmount *mnt, bool owner)
{
	return request->user.mnt == mnt ||
	       (owner && (request->user_sb == mnt->mnt_sb || request->real_sb == mnt->mnt_sb));
}

static bool is_on_detached_mount(const struct side_request *request)
{
	/*
	 * The flag can be read without the mount lock.  MNT_UMOUNT is never cleared, and the
	 * code that sets it calls unwind_side_mounts_detached() afterwards.  So if this read
	 * misses the flag, a later scan of the requests sees it.
	 */
	return !request->revoked && data_race(request->user.mnt->mnt_flags) & MNT_UMOUNT;
}

/*
 * Revokes the requests that keep @mnt busy.  If @mnt is NULL, revokes the requests whose files
 * are on any detached mount.  Returns whether any request matched.
 */
static bool revoke_from(const struct vfsmount *mnt, bool owner)
{
	struct side_request *request;
	LIST_HEAD(revoked);
	bool found = false;

	for (unsigned int bucket = 0; bucket < HASH_SIZE(requests); bucket++) {
		if (hlist_empty(&requests[bucket]))
			continue;
		spin_lock(&requests_lock);
		hlist_for_each_entry(request, &requests[bucket], node) {
			if (mnt ? keeps_busy(request, mnt, owner) : is_on_detached_mount(request)) {
				revoke(request, &revoked);
				found = true;
			}
		}
		spin_unlock(&requests_lock);
	}
	put_all_active(&revoked);
	return found;
}

/**
 * unwind_side_umount - release the files that only side table requests keep open
 * @mnt: The mount that the caller has the right to unmount, and is about to.
 * @deadline: When to stop waiting for suppliers to let go of the files, in jiffies.
 *
 * A file that stays mapped is requested again by a later walk.
 *
 * Context: As for unwind_umount().
 */
void unwind_side_umount(struct vfsmount *mnt, unsigned long deadline)
{
	bool owner = ns_capable_noaudit(mnt->mnt_sb->s_user_ns, CAP_SYS_ADMIN);

	while (revoke_from(mnt, owner) && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current))
		schedule_timeout_killable(1);
}

static void revoke_from_detached(struct work_struct *work)
{
	revoke_from(NULL, false);
}

/**
 * unwind_side_mounts_detached - release the files on mounts that have left their namespace
 *
 * After a lazy umount, or the end of a namespace, a requested file would keep its device in
 * use.  A worker closes the files, because closing can block on a file server that has
 * stopped answering, and a lazy umount is how a user escapes from such a server.
 *
 * Context: Any.
 */
void unwind_side_mounts_detached(void)
{
	static DECLARE_WORK(work, revoke_from_detached);

	if (!hash_empty(requests))
		queue_work(system_unbound_wq, &work);
}
