// SPDX-License-Identifier: GPL-2.0
/* Telling a supplier which files lack a table, and waiting for its answer. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/jiffies.h>
#include <linux/namei.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "side.h"

/**
 * struct side_request - a file that is wanted
 * @inode: What is mapped.  On a stacked file system, that of the lowest layer.
 * @real: Keeps @inode alive.
 * @user: The file as the task knows it, which is the one that a supplier may open.
 */
struct side_request {
	struct inode	*inode;
	struct path	real;
	struct path	user;
};

static struct side_request *slot(struct unwind_supplier *supplier, unsigned int count)
{
	return &supplier->queue[count % UNWIND_SIDE_MAX_REQUESTS];
}

int side_queue_create(struct unwind_supplier *supplier)
{
	spin_lock_init(&supplier->queue_lock);
	init_waitqueue_head(&supplier->asked);
	init_waitqueue_head(&supplier->answered);
	supplier->queue = kvcalloc(UNWIND_SIDE_MAX_REQUESTS, sizeof(*supplier->queue),
				   GFP_KERNEL_ACCOUNT);
	return supplier->queue ? 0 : -ENOMEM;
}

static void drop_oldest(struct unwind_supplier *supplier)
{
	struct side_request request = *slot(supplier, supplier->tail);

	scoped_guard(spinlock, &supplier->queue_lock)
		supplier->tail++;
	path_put(&request.real);
	path_put(&request.user);
}

/* Refuses further requests, and ends the waits. */
void side_queue_close(struct unwind_supplier *supplier)
{
	scoped_guard(spinlock, &supplier->queue_lock)
		WRITE_ONCE(supplier->closed, true);
	wake_up_all(&supplier->answered);

	while (side_request_pending(supplier))
		drop_oldest(supplier);
	kvfree(supplier->queue);
}

static bool is_queued(struct unwind_supplier *supplier, const struct inode *inode)
{
	unsigned int i;

	lockdep_assert_held(&supplier->queue_lock);
	for (i = supplier->tail; i != supplier->head; i++) {
		if (slot(supplier, i)->inode == inode)
			return true;
	}
	return false;
}

static int enqueue(struct unwind_supplier *supplier, const struct side_request *request)
{
	if (supplier->closed || !(supplier->flags & UNWIND_SIDE_REQUESTS))
		return -EINVAL;
	if (is_queued(supplier, request->inode))
		return 0;
	if (supplier->head - supplier->tail == UNWIND_SIDE_MAX_REQUESTS)
		return -EAGAIN;

	path_get(&request->real);
	path_get(&request->user);
	*slot(supplier, supplier->head++) = *request;
	wake_up_interruptible_poll(&supplier->asked, EPOLLIN);
	return 0;
}

/* Returns 0 if @file, which is mapped, is now in the queue.  Does not sleep. */
int side_request(struct unwind_supplier *supplier, struct file *file)
{
	const struct side_request request = {
		.inode = side_inode(file),
		.real = file->f_path,
		.user = *file_user_path(file),
	};
	int err;

	spin_lock(&supplier->queue_lock);
	err = enqueue(supplier, &request);
	spin_unlock(&supplier->queue_lock);
	return err;
}

bool side_request_pending(struct unwind_supplier *supplier)
{
	bool pending;

	spin_lock(&supplier->queue_lock);
	pending = supplier->head != supplier->tail;
	spin_unlock(&supplier->queue_lock);
	return pending;
}

static bool can_look_up(const struct path *path)
{
	char *buf __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *name = buf ? d_path(path, buf, PATH_MAX) : NULL;
	struct path found;
	bool same;

	if (IS_ERR_OR_NULL(name) || kern_path(name, LOOKUP_NO_SYMLINKS, &found))
		return false;
	same = path_equal(path, &found);
	path_put(&found);
	return same;
}

/* With the rights of current.  -EACCES if it cannot have the bytes that are mapped. */
static struct file *open_wanted(const struct unwind_supplier *supplier,
				const struct side_request *request)
{
	struct file *file;

	/* A descriptor gets around the directories above it, and can be opened anew. */
	if (supplier->flags & UNWIND_SIDE_ALL &&
	    !ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE) && !can_look_up(&request->user))
		return ERR_PTR(-EACCES);
	if (path_permission(&request->user, MAY_READ))
		return ERR_PTR(-EACCES);

	/* O_NONBLOCK: the holder of a lease must not stall the supplier. */
	file = dentry_open(&request->user, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
	/* An overlay's file may have been copied up since it was mapped. */
	if (IS_ERR(file) || side_inode(file) == request->inode)
		return file;
	fput(file);
	return ERR_PTR(-EACCES);
}

static bool may_pass(const struct file *error)
{
	return PTR_ERR(error) == -ENOMEM || PTR_ERR(error) == -ENFILE || PTR_ERR(error) == -EAGAIN;
}

static void give_up_waiting(struct unwind_supplier *supplier)
{
	WRITE_ONCE(supplier->stuck, true);
	wake_up_all(&supplier->answered);
}

/* Returns NULL if the request needs nothing from the supplier. */
static struct file *claim(struct unwind_supplier *supplier, const struct side_request *request,
			  u32 *id)
{
	/* First, since opening can refresh the size and time that the claim notes. */
	struct file *file = open_wanted(supplier, request);
	int err = side_store_claim(supplier->store, request->inode, id);

	if (err) {
		if (!IS_ERR(file))
			fput(file);
		if (err == -EEXIST || err == -ETXTBSY)
			return NULL;
		/* Else every walk would ask and wait again. */
		give_up_waiting(supplier);
		return ERR_PTR(err);
	}

	if (!IS_ERR(file))
		return file;
	if (may_pass(file)) {
		side_store_answer(supplier->store, *id, NULL, NULL);
	} else {
		atomic64_inc(&supplier->unreadable);
		side_store_deny(supplier->store, *id, &request->user);
	}
	return NULL;
}

/* Claims and opens the next file that is wanted; -EAGAIN if none is. */
struct file *side_request_take(struct unwind_supplier *supplier, u32 *id)
{
	struct file *file = NULL;

	lockdep_assert_held(&supplier->lock);
	while (!file) {
		if (!side_request_pending(supplier))
			return ERR_PTR(-EAGAIN);
		if (fatal_signal_pending(current))
			return ERR_PTR(-EINTR);

		/* In this order, so that a waiter finds it either queued or claimed. */
		file = claim(supplier, slot(supplier, supplier->tail), id);
		drop_oldest(supplier);
		wake_up_all(&supplier->answered);
		cond_resched();
	}
	return file;
}

static bool answer_is_coming(struct unwind_supplier *supplier, const struct file *file)
{
	bool coming;

	guard(rcu)();
	spin_lock(&supplier->queue_lock);
	coming = !supplier->closed && !READ_ONCE(supplier->stuck) &&
		 (is_queued(supplier, side_inode(file)) ||
		  side_store_find(supplier->store, file, NULL) == SIDE_CLAIMED);
	spin_unlock(&supplier->queue_lock);
	return coming;
}

/* A busy supplier goes on making calls, and a stopped one does not. */
static long time_left(struct unwind_supplier *supplier, unsigned long start)
{
	unsigned long last_call = READ_ONCE(supplier->last_call);
	unsigned long since = time_after(last_call, start) ? last_call : start;
	unsigned long now = jiffies;

	return min_t(long, since + READ_ONCE(supplier->patience) - now,
		     start + msecs_to_jiffies(UNWIND_SIDE_MAX_WAIT_MS) - now);
}

/*
 * The caller holds @supplier and @file, and no lock but that of a seq_file which it is
 * reading.  A fatal signal ends the wait.
 */
void side_request_wait(struct unwind_supplier *supplier, const struct file *file)
{
	unsigned long start = jiffies;
	u64 start_ns = ktime_get_ns();
	DEFINE_WAIT(wait);
	long left;

	for (;;) {
		prepare_to_wait(&supplier->answered, &wait, TASK_KILLABLE | TASK_FREEZABLE_UNSAFE);
		if (!answer_is_coming(supplier, file) || fatal_signal_pending(current) ||
		    !READ_ONCE(supplier->patience))
			break;

		left = time_left(supplier, start);
		if (left <= 0) {
			give_up_waiting(supplier);
			break;
		}
		schedule_timeout(left);
	}
	finish_wait(&supplier->answered, &wait);

	atomic64_inc(&supplier->waits);
	atomic64_add(ktime_get_ns() - start_ns, &supplier->waited_ns);
}
