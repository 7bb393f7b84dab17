// SPDX-License-Identifier: GPL-2.0
/*
 * The descriptor that a supplier gets for a wanted file.  It stands in for the file, so that
 * umount can take that back, and so that a server that hangs holds up only whoever reads.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/init.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "side.h"

static struct vfsmount *loan_mnt __ro_after_init;

/* Ends the claim of a request whose file could not be opened. */
static void refuse(struct side_request *request, int err)
{
	struct unwind_supplier *supplier = request->supplier;

	scoped_guard(mutex, &supplier->lock) {
		if (READ_ONCE(supplier->closed))
			break;
		if (side_open_may_pass(err))
			side_store_answer(supplier->store, request->id, NULL, NULL);
		else if (side_store_deny(supplier->store, request->id, &request->user))
			atomic64_inc(&supplier->unreadable);
	}
	side_request_end(request);
}

/* Returns the file, which lasts until side_request_unpin().  Opens it if need be. */
static struct file *pin_file(struct side_request *request)
{
	const struct cred *cred;
	struct file *file;

	if (!side_request_pin(request))
		return ERR_PTR(-ESTALE);
	/* Pairs with the cmpxchg() below. */
	file = smp_load_acquire(&request->file);
	if (file)
		return file;

	/* Whoever the descriptor has been passed to, the rights are those of its first owner. */
	cred = override_creds(request->taker);
	file = side_open(request, false);
	revert_creds(cred);
	if (IS_ERR(file)) {
		refuse(request, PTR_ERR(file));
		side_request_unpin(request);
		return file;
	}
	if (cmpxchg(&request->file, NULL, file))
		__fput_sync(file);
	return request->file;
}

static ssize_t loan_read_iter(struct kiocb *iocb, struct iov_iter *iter)
{
	struct side_request *request = iocb->ki_filp->private_data;
	struct file *file = pin_file(request);
	ssize_t ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	ret = vfs_iter_read(file, iter, &iocb->ki_pos, 0);
	/* After an overlay has copied the file up, this may have read someone's changes. */
	if (side_inode(file) != request->inode)
		side_request_end(request);
	side_request_unpin(request);
	return ret;
}

static ssize_t range_read_iter(struct kiocb *iocb, struct iov_iter *iter)
{
	struct side_request *request = iocb->ki_filp->private_data;
	ssize_t ret;

	if (!side_request_pin(request))
		return -ESTALE;
	ret = side_range_read(request, &iocb->ki_pos, iter);
	/* Other processes may have the same code, and are to ask again. */
	if (ret == -ESTALE)
		side_request_end(request);
	side_request_unpin(request);
	return ret;
}

static loff_t loan_llseek(struct file *loan, loff_t offset, int whence)
{
	const struct side_request *request = loan->private_data;

	return fixed_size_llseek(loan, offset, whence, request->stat.size);
}

/* NULL if reads have been cut off, so that a table may be from only some of the bytes. */
static const struct inode *inode_read(const struct side_request *request)
{
	return READ_ONCE(request->recalled) ? NULL : request->inode;
}

/* So that whoever parses the file needs no descriptor that could answer for another. */
static long loan_ioctl(struct file *loan, unsigned int cmd, unsigned long arg)
{
	struct side_request *request = loan->private_data;
	struct unwind_side_answer answer;

	if (cmd != UNWIND_SIDE_IOC_ANSWER)
		return -ENOTTY;
	if (copy_from_user(&answer, (void __user *)arg, sizeof(answer)))
		return -EFAULT;
	if (answer.claim.id != request->id || READ_ONCE(request->supplier->closed))
		return -ENOENT;
	return side_answer(request->supplier, &answer, inode_read(request));
}

static long range_ioctl(struct file *loan, unsigned int cmd, unsigned long arg)
{
	struct side_request *request = loan->private_data;
	struct unwind_side_range range = {
		.end = request->stat.size, .since = timespec64_to_ns(&request->stat.ctime),
	};
	struct task_struct *asker;

	if (cmd != UNWIND_SIDE_IOC_RANGE)
		return loan_ioctl(loan, cmd, arg);
	if (!side_request_pin(request))
		return -ESTALE;
	range.start = side_range_start(request->inode);
	side_request_unpin(request);

	scoped_guard(rcu) {
		asker = pid_task(request->asker, PIDTYPE_PID);
		range.tid = asker ? task_pid_vnr(asker) : 0;
		range.pid = asker ? task_tgid_vnr(asker) : 0;
	}
	return copy_to_user((void __user *)arg, &range, sizeof(range)) ? -EFAULT : 0;
}

/* If the supplier has died or given up, nobody must go on waiting for it. */
static int loan_release(struct inode *inode, struct file *loan)
{
	struct side_request *request = loan->private_data;

	side_settle(request->supplier, request->id, inode_read(request), NULL);
	side_request_end(request);
	return 0;
}

/* Through /proc/PID/fd.  Such a file would have no request. */
static int loan_reopen(struct inode *inode, struct file *loan)
{
	return -ENXIO;
}

static const struct file_operations loan_fops = {
	.open		= loan_reopen,
	.read_iter	= loan_read_iter,
	.llseek		= loan_llseek,
	.unlocked_ioctl	= loan_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.release	= loan_release,
};

static const struct file_operations range_fops = {
	.open		= loan_reopen,
	.read_iter	= range_read_iter,
	.llseek		= loan_llseek,
	.unlocked_ioctl	= range_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.release	= loan_release,
};

/* The inode whose data has been read through @file, which may stand in for another. */
const struct inode *side_inode_read(const struct file *file)
{
	return file->f_op->release == loan_release ? inode_read(file->private_data) :
						      side_inode(file);
}

static int loan_getattr(struct mnt_idmap *idmap, const struct path *path, struct kstat *stat,
			u32 mask, unsigned int flags)
{
	struct side_request *request = path->dentry->d_fsdata;
	struct file *file;

	if (!(flags & AT_STATX_DONT_SYNC) && path->dentry->d_inode->i_fop == &loan_fops) {
		file = pin_file(request);
		if (IS_ERR(file))
			return PTR_ERR(file);
		side_request_unpin(request);
	}
	*stat = request->stat;
	return 0;
}

static const struct inode_operations loan_iops = { .getattr = loan_getattr };

static char *loan_dname(struct dentry *dentry, char *buf, int size)
{
	const struct side_request *request = dentry->d_fsdata;
	const char *name = request ? request->name : "[code]";
	int len = strlen(name) + 1;

	return len > size ? ERR_PTR(-ENAMETOOLONG) : memcpy(buf + size - len, name, len);
}

/* A descriptor from open(O_PATH) can keep the dentry for longer than the file. */
static void loan_d_release(struct dentry *dentry)
{
	if (dentry->d_fsdata)
		side_request_put(dentry->d_fsdata);
}

static const struct dentry_operations loan_dops = {
	.d_dname	= loan_dname,
	.d_release	= loan_d_release,
};

/* Notes what fstat() and /proc/self/fd are to say, without asking the file system. */
static int describe(struct side_request *request)
{
	char *buf __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *name = buf ? d_path(&request->user, buf, PATH_MAX) : NULL;

	request->name = kstrdup(IS_ERR(name) ? "" : name, GFP_KERNEL_ACCOUNT);
	generic_fillattr(mnt_idmap(request->real.mnt), STATX_BASIC_STATS, request->inode,
			 &request->stat);
	request->stat.result_mask = STATX_BASIC_STATS;
	request->taker = get_current_cred();
	return request->name ? 0 : -ENOMEM;
}

/* Makes a file that is open for reading, with an inode of its own.  May sleep. */
struct file *side_pseudo_file(const struct file_operations *fops)
{
	struct inode *inode = alloc_anon_inode(loan_mnt->mnt_sb);
	struct file *file;

	if (IS_ERR(inode))
		return ERR_CAST(inode);
	inode->i_fop = fops;
	file = alloc_file_pseudo(inode, loan_mnt, "", O_RDONLY | O_LARGEFILE, fops);
	if (IS_ERR(file))
		iput(inode);
	return file;
}

static struct file *lend(struct side_request *request)
{
	int err = describe(request);
	struct file *loan;

	if (err)
		return ERR_PTR(err);
	loan = side_pseudo_file(side_is_range(request->inode) ? &range_fops : &loan_fops);
	if (IS_ERR(loan))
		return loan;

	file_inode(loan)->i_op = &loan_iops;
	refcount_inc(&request->users);
	loan->f_path.dentry->d_fsdata = request;
	loan->private_data = request;
	loan->f_mode |= FMODE_PREAD;
	return loan;
}

/* Returns NULL if the request needs nothing from the supplier. */
static struct file *claim_and_lend(struct side_request *request)
{
	struct unwind_supplier *supplier = request->supplier;
	/* A range has nothing to open. */
	struct file *loan, *file = side_is_range(request->inode) ? NULL : side_open(request, true);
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
		/* Else every walk would ask and wait again. */
		side_give_up_waiting(supplier);
		return ERR_PTR(err);
	}
	/* Pairs with is_unclaimed(). */
	smp_store_release(&request->id, id);

	if (IS_ERR(file) && PTR_ERR(file) != -EAGAIN) {
		refuse(request, PTR_ERR(file));
		return NULL;
	}
	loan = lend(request);
	if (IS_ERR(loan))
		refuse(request, PTR_ERR(loan));
	return loan;
}

/**
 * side_loan_next - claim the next file that is wanted
 * @supplier: Not closed.
 * @id: Set on success to that of the claim.
 *
 * Context: May sleep, but not for a file's server.
 * Return: A new file that stands in for it, -EAGAIN if none is wanted, or another error.
 */
struct file *side_loan_next(struct unwind_supplier *supplier, u32 *id)
{
	struct side_request *request;
	struct file *loan = NULL;

	while (!loan) {
		if (fatal_signal_pending(current))
			return ERR_PTR(-EINTR);
		request = side_request_take(supplier);
		if (!request)
			return ERR_PTR(-EAGAIN);

		loan = claim_and_lend(request);
		*id = request->id;
		side_request_unpin(request);
		side_request_put(request);
		wake_up_all(&supplier->answered);
		cond_resched();
	}
	return loan;
}

static int loan_init_fs_context(struct fs_context *fc)
{
	struct pseudo_fs_context *ctx = init_pseudo(fc, ANON_INODE_FS_MAGIC);

	if (!ctx)
		return -ENOMEM;
	ctx->dops = &loan_dops;
	fc->s_iflags |= SB_I_NOEXEC;
	return 0;
}

static struct file_system_type loan_fs_type = {
	.name		= "sframe_loan",
	.init_fs_context = loan_init_fs_context,
	.kill_sb	= kill_anon_super,
};

static int __init side_loan_init(void)
{
	loan_mnt = kern_mount(&loan_fs_type);
	if (IS_ERR(loan_mnt))
		panic("Cannot mount %s: %pe\n", loan_fs_type.name, loan_mnt);
	return 0;
}
fs_initcall(side_loan_init);
