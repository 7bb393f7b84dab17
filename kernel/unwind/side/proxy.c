// SPDX-License-Identifier: GPL-2.0
/*
 * The proxy file, which a supplier receives in place of a requested file.
 *
 * Reads of the proxy are passed on to the real file.  The indirection lets umount revoke the
 * supplier's access, and lets the real file be opened late, so that a file server that hangs
 * blocks only the thread that reads.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/pid.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "../interp/interp.h"
#include "answer.h"
#include "open.h"
#include "proxy.h"
#include "pseudo.h"
#include "range.h"
#include "request.h"
#include "store.h"
#include "wait.h"

/* Ends the claim of a request whose file could not be opened. */
static void fail_request(struct side_request *request, int err)
{
	struct unwind_supplier *supplier = request->supplier;

	scoped_guard(mutex, &supplier->lock) {
		if (READ_ONCE(supplier->closed))
			break;
		if (side_error_is_transient(err))
			side_store_answer(supplier->store, request->id, NULL, NULL);
		else if (side_store_deny(supplier->store, request->id, &request->user))
			atomic64_inc(&supplier->unreadable);
	}
	side_request_end(request);
}

/*
 * Returns the real file, and opens it on first use.  On success the caller has an active
 * reference, which keeps the file open until side_request_put_active().
 */
static struct file *get_active_file(struct side_request *request)
{
	const struct cred *cred;
	struct file *file;

	if (!side_request_get_active(request))
		return ERR_PTR(-ESTALE);
	/* Pairs with the cmpxchg() below. */
	file = smp_load_acquire(&request->file);
	if (file)
		return file;

	/* The proxy may have been passed on.  Use the credentials of its first owner. */
	cred = override_creds(request->cred);
	file = side_open(request, false);
	revert_creds(cred);
	if (IS_ERR(file)) {
		fail_request(request, PTR_ERR(file));
		side_request_put_active(request);
		return file;
	}
	if (cmpxchg(&request->file, NULL, file))
		__fput_sync(file);
	return request->file;
}

static ssize_t proxy_read_iter(struct kiocb *iocb, struct iov_iter *iter)
{
	struct side_request *request = iocb->ki_filp->private_data;
	struct file *file = get_active_file(request);
	ssize_t ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	ret = vfs_iter_read(file, iter, &iocb->ki_pos, 0);
	/* If overlayfs has copied the file up, the bytes read may not be those that are mapped. */
	if (side_inode(file) != request->inode)
		side_request_end(request);
	side_request_put_active(request);
	return ret;
}

static ssize_t range_read_iter(struct kiocb *iocb, struct iov_iter *iter)
{
	struct side_request *request = iocb->ki_filp->private_data;
	ssize_t ret;

	if (!side_request_get_active(request))
		return -ESTALE;
	ret = side_range_read(request, &iocb->ki_pos, iter);
	/* Cancel the request, so that another process with the same code can make a new one. */
	if (ret == -ESTALE)
		side_request_end(request);
	side_request_put_active(request);
	return ret;
}

static loff_t proxy_llseek(struct file *proxy, loff_t offset, int whence)
{
	const struct side_request *request = proxy->private_data;

	return fixed_size_llseek(proxy, offset, whence, request->stat.size);
}

/*
 * Returns the inode that was read through the proxy.  Returns NULL if the request has been
 * revoked, since the supplier may then have built its table from only part of the file.
 */
static const struct inode *inode_read(const struct side_request *request)
{
	return READ_ONCE(request->revoked) ? NULL : request->inode;
}

/*
 * Handles UNWIND_SIDE_IOC_ANSWER on a proxy file, for that proxy's own claim only.  So a sandboxed
 * parser does not need the supplier's descriptor, with which it could answer for other files.
 */
static long proxy_ioctl(struct file *proxy, unsigned int cmd, unsigned long arg)
{
	struct side_request *request = proxy->private_data;
	struct unwind_side_answer answer;

	if (cmd != UNWIND_SIDE_IOC_ANSWER)
		return -ENOTTY;
	if (copy_from_user(&answer, (void __user *)arg, sizeof(answer)))
		return -EFAULT;
	if (answer.claim.id != request->id || READ_ONCE(request->supplier->closed))
		return -ENOENT;
	return side_answer(request->supplier, &answer, inode_read(request));
}

static long next_part(struct side_request *request, u64 __user *start)
{
	unsigned long index;

	side_supplier_called(request->supplier);
	return side_parts_next(&request->parts, &index) ?:
	       put_user((u64)index * UNWIND_SIDE_PART_SIZE, start);
}

static long file_ioctl(struct file *proxy, unsigned int cmd, unsigned long arg)
{
	struct side_request *request = proxy->private_data;
	struct unwind_side_part part;

	if (cmd == UNWIND_INTERP_IOC_LAYOUT)
		return unwind_interp_set_layout(request->supplier, request->id, (void __user *)arg);
	if (cmd != UNWIND_SIDE_IOC_NEXT_PART && cmd != UNWIND_SIDE_IOC_ANSWER_PART)
		return proxy_ioctl(proxy, cmd, arg);
	if (!inode_read(request))
		return -ESTALE;
	if (cmd == UNWIND_SIDE_IOC_NEXT_PART)
		return next_part(request, (u64 __user *)arg);

	if (copy_from_user(&part, (void __user *)arg, sizeof(part)))
		return -EFAULT;
	return part.answer.claim.id == request->id ? side_answer_part(request, &part) : -ENOENT;
}

static __poll_t proxy_poll(struct file *proxy, poll_table *wait)
{
	struct side_request *request = proxy->private_data;

	poll_wait(proxy, &request->parts.wanted, wait);
	return side_parts_any_wanted(&request->parts) ? EPOLLIN | EPOLLRDNORM : 0;
}

static long range_ioctl(struct file *proxy, unsigned int cmd, unsigned long arg)
{
	struct side_request *request = proxy->private_data;
	struct unwind_side_range range = {
		.end = request->stat.size, .since = timespec64_to_ns(&request->stat.ctime),
	};
	struct task_struct *requester;

	if (cmd != UNWIND_SIDE_IOC_RANGE)
		return proxy_ioctl(proxy, cmd, arg);
	if (!side_request_get_active(request))
		return -ESTALE;
	range.start = side_range_start(request->inode);
	side_request_put_active(request);

	scoped_guard(rcu) {
		requester = pid_task(request->requester, PIDTYPE_PID);
		range.tid = requester ? task_pid_vnr(requester) : 0;
		range.pid = requester ? task_tgid_vnr(requester) : 0;
	}
	return copy_to_user((void __user *)arg, &range, sizeof(range)) ? -EFAULT : 0;
}

/*
 * Closing a proxy without an answer counts as the answer "no table", so that no task keeps waiting.
 */
static int proxy_release(struct inode *inode, struct file *proxy)
{
	struct side_request *request = proxy->private_data;

	side_finish_claim(request->supplier, request->id, inode_read(request), NULL);
	side_request_end(request);
	return 0;
}

/* A proxy that was reopened through /proc/PID/fd would have no request, so refuse. */
static int proxy_reopen(struct inode *inode, struct file *proxy)
{
	return -ENXIO;
}

static const struct file_operations proxy_fops = {
	.open		= proxy_reopen,
	.read_iter	= proxy_read_iter,
	.llseek		= proxy_llseek,
	.poll		= proxy_poll,
	.unlocked_ioctl	= file_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.release	= proxy_release,
};

static const struct file_operations range_fops = {
	.open		= proxy_reopen,
	.read_iter	= range_read_iter,
	.llseek		= proxy_llseek,
	.poll		= proxy_poll,
	.unlocked_ioctl	= range_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.release	= proxy_release,
};

/**
 * side_inode_read - find the inode whose data a supplier has read through a file
 * @file: A proxy or an ordinary file.
 *
 * Context: Any.
 * Return: The inode, which may only be compared, or NULL for a revoked proxy.
 */
const struct inode *side_inode_read(const struct file *file)
{
	if (file->f_op->release == proxy_release)
		return inode_read(file->private_data);
	return side_inode(file);
}

static int proxy_getattr(struct mnt_idmap *idmap, const struct path *path, struct kstat *stat,
			 u32 mask, unsigned int flags)
{
	struct side_request *request = path->dentry->d_fsdata;
	struct file *file;

	if (!(flags & AT_STATX_DONT_SYNC) && path->dentry->d_inode->i_fop == &proxy_fops) {
		file = get_active_file(request);
		if (IS_ERR(file))
			return PTR_ERR(file);
		side_request_put_active(request);
	}
	*stat = request->stat;
	return 0;
}

static const struct inode_operations proxy_iops = { .getattr = proxy_getattr };

/* Saves what fstat() and /proc/self/fd will show, without calling the file system. */
static int save_attributes(struct side_request *request)
{
	char *buf __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *name = buf ? d_path(&request->user, buf, PATH_MAX) : NULL;

	request->name = kstrdup(IS_ERR(name) ? "" : name, GFP_KERNEL_ACCOUNT);
	generic_fillattr(mnt_idmap(request->real.mnt), STATX_BASIC_STATS, request->inode,
			 &request->stat);
	request->stat.result_mask = STATX_BASIC_STATS;
	request->cred = get_current_cred();
	return request->name ? 0 : -ENOMEM;
}

static struct file *create_proxy(struct side_request *request)
{
	const struct file_operations *fops = &proxy_fops;
	int err = save_attributes(request);
	struct file *proxy;

	if (err)
		return ERR_PTR(err);
	if (side_is_range(request->inode))
		fops = &range_fops;
	proxy = side_pseudo_file(fops);
	if (IS_ERR(proxy))
		return proxy;

	file_inode(proxy)->i_op = &proxy_iops;
	refcount_inc(&request->users);
	proxy->f_path.dentry->d_fsdata = request;
	proxy->private_data = request;
	proxy->f_mode |= FMODE_PREAD;
	return proxy;
}

/*
 * Opens the real file now, if that cannot block.  If it could, returns -EAGAIN, and the file is
 * opened on the first use of the proxy instead.
 */
static struct file *open_nowait(const struct side_request *request)
{
	/* A range is read from the process's memory, so there is no file to open. */
	if (side_is_range(request->inode))
		return NULL;
	return side_open(request, true);
}

/* Returns the proxy, an error pointer, or NULL if there is nothing for the supplier to read. */
static struct file *claim_and_create_proxy(struct side_request *request)
{
	struct unwind_supplier *supplier = request->supplier;
	struct file *proxy, *file = open_nowait(request);
	int err;
	u32 id;

	if (!IS_ERR(file))
		request->file = file;
	scoped_guard(mutex, &supplier->lock)
		err = side_store_claim(supplier->store, request->inode, &id);
	if (err) {
		side_request_end(request);
		if (err == -EEXIST || err == -ETXTBSY)
			return NULL;
		/*
		 * With no claim, every walk would request the file again and wait for it.  Mark
		 * the supplier as stuck, which stops those waits.
		 */
		side_mark_stuck(supplier);
		return ERR_PTR(err);
	}
	/* Pairs with is_unclaimed(). */
	smp_store_release(&request->id, id);

	if (IS_ERR(file) && PTR_ERR(file) != -EAGAIN) {
		fail_request(request, PTR_ERR(file));
		return NULL;
	}
	proxy = create_proxy(request);
	if (IS_ERR(proxy))
		fail_request(request, PTR_ERR(proxy));
	return proxy;
}

/**
 * side_proxy_next - claim the next requested file, for UNWIND_SIDE_IOC_NEXT
 * @supplier: The supplier, which must not be closed.
 * @id: Set on success to the id of the claim.
 *
 * Context: May sleep, but never waits for a file server.
 * Return: A new proxy file, -EAGAIN if no file is requested, or another error pointer.
 */
struct file *side_proxy_next(struct unwind_supplier *supplier, u32 *id)
{
	struct side_request *request;
	struct file *proxy = NULL;

	while (!proxy) {
		if (fatal_signal_pending(current))
			return ERR_PTR(-EINTR);
		request = side_request_take(supplier);
		if (!request)
			return ERR_PTR(-EAGAIN);

		proxy = claim_and_create_proxy(request);
		*id = request->id;
		side_request_put_active(request);
		side_request_put(request);
		wake_up_all(&supplier->answer_wait);
		cond_resched();
	}
	return proxy;
}
