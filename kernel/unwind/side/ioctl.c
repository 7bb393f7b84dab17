// SPDX-License-Identifier: GPL-2.0
/* The descriptor through which a tracer supplies side tables. */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/compat.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unwind_generated.h>
#include <linux/unwind_side.h>

#include "../access/mapping.h"
#include "../generated/generated.h"
#include "../interp/interp.h"
#include "answer.h"
#include "proxy.h"
#include "range.h"
#include "request.h"
#include "scope.h"
#include "store.h"

/* These sizes are ABI, and are the same for 32-bit callers. */
static_assert(sizeof(struct unwind_side_claim) == 8);
static_assert(sizeof(struct unwind_side_answer) == 48);
static_assert(sizeof(struct unwind_side_part) == 56);
static_assert(sizeof(struct unwind_side_wait) == 8);
static_assert(sizeof(struct unwind_side_status) == 32);
static_assert(sizeof(struct unwind_side_range) == 32);

static int request_unknown(struct unwind_supplier *supplier, struct task_struct *task,
			   struct file *file)
{
	enum side_state state;

	if (!file)
		return 0;
	scoped_guard(rcu)
		state = side_store_find(supplier->store, file, NULL);
	return side_needs_request(state) ? side_request(supplier, file, task) : 0;
}

static int request_mapped_files(struct unwind_supplier *supplier, struct task_struct *task,
				struct mm_struct *mm)
{
	VMA_ITERATOR(vmi, mm, 0);
	struct vm_area_struct *vma;
	int err = 0;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	for_each_vma(vmi, vma) {
		if (vma->vm_flags & VM_EXEC && unwind_maps_plain_file(vma))
			err = request_unknown(supplier, task, vma->vm_file);
		if (!err && supplier->flags & UNWIND_SIDE_RANGES && unwind_is_nameless_code(vma)) {
			side_range_unshare(vma);
			err = request_unknown(supplier, task, side_range_get(vma));
		}
		if (err)
			break;
	}
	mmap_read_unlock(mm);
	return err;
}

static int scan(struct unwind_supplier *supplier, struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	int err = supplier->flags & UNWIND_SIDE_ALL ? -ESRCH : -EPERM;

	if (!mm)
		return err;
	err = side_serves(supplier, mm) ? request_mapped_files(supplier, task, mm) : -EPERM;
	mmput(mm);
	return err;
}

static int with_task(struct unwind_supplier *supplier, unsigned long tid,
		     int (*act)(struct unwind_supplier *supplier, struct task_struct *task))
{
	struct task_struct *task = tid <= PID_MAX_LIMIT ? find_get_task_by_vpid(tid) : NULL;
	int err;

	if (!task)
		return -ESRCH;
	err = act(supplier, task);
	put_task_struct(task);
	return err;
}

/*
 * Copies @claim to the supplier.  If the copy faults, cancels the claim, since a supplier that
 * does not know the claim's id can never answer.
 */
static int report_claim(struct unwind_supplier *supplier, const struct unwind_side_claim *claim,
			void __user *arg)
{
	if (!copy_to_user(arg, claim, sizeof(*claim)))
		return 0;
	side_finish_claim(supplier, claim->id, NULL, NULL);
	return -EFAULT;
}

static int claim_file(struct unwind_supplier *supplier, void __user *arg)
{
	struct file *file __free(fput) = NULL;
	struct unwind_side_claim claim;
	int err;

	if (copy_from_user(&claim, arg, sizeof(claim)))
		return -EFAULT;
	file = fget(claim.fd);
	/* A claim reveals writes to the file, so it needs read access, as an inotify watch does. */
	if (!file || !(file->f_mode & FMODE_READ))
		return -EBADF;
	if (!S_ISREG(file_inode(file)->i_mode))
		return -EINVAL;

	if (mutex_lock_killable(&supplier->lock))
		return -EINTR;
	err = side_store_claim(supplier->store, side_inode(file), &claim.id);
	mutex_unlock(&supplier->lock);
	return err ?: report_claim(supplier, &claim, arg);
}

static int claim_next(struct unwind_supplier *supplier, void __user *arg)
{
	struct unwind_side_claim claim = { .fd = get_unused_fd_flags(O_CLOEXEC) };
	struct file *file;
	int err;

	if (claim.fd < 0)
		return claim.fd;

	file = side_proxy_next(supplier, &claim.id);
	err = PTR_ERR_OR_ZERO(file) ?: report_claim(supplier, &claim, arg);
	if (!err) {
		fd_install(claim.fd, file);
		return 0;
	}

	if (!IS_ERR(file))
		fput(file);
	put_unused_fd(claim.fd);
	return err;
}

static int answer(struct unwind_supplier *supplier, const void __user *arg)
{
	struct file *file __free(fput) = NULL;
	struct unwind_side_answer answer;

	if (copy_from_user(&answer, arg, sizeof(answer)))
		return -EFAULT;
	file = fget(answer.claim.fd);
	return file ? side_answer(supplier, &answer, side_inode_read(file)) : -EBADF;
}

static int set_wait(struct unwind_supplier *supplier, const void __user *arg)
{
	struct unwind_side_wait wait;

	if (copy_from_user(&wait, arg, sizeof(wait)))
		return -EFAULT;
	if (wait.flags &
	    ~((supplier->flags & UNWIND_SIDE_ALL) | UNWIND_SIDE_EARLY | UNWIND_SIDE_BRIEF) ||
	    wait.patience_ms > UNWIND_SIDE_MAX_WAIT_MS)
		return -EINVAL;

	WRITE_ONCE(supplier->all_wait, wait.flags & UNWIND_SIDE_ALL);
	WRITE_ONCE(supplier->early, wait.flags & UNWIND_SIDE_EARLY);
	WRITE_ONCE(supplier->brief, wait.flags & UNWIND_SIDE_BRIEF);
	WRITE_ONCE(supplier->timeout, msecs_to_jiffies(wait.patience_ms));
	wake_up_all(&supplier->answer_wait);
	return 0;
}

static int get_status(struct unwind_supplier *supplier, void __user *arg)
{
	const struct unwind_side_status status = {
		.waits = atomic64_read(&supplier->waits),
		.waited_ns = atomic64_read(&supplier->waited_ns),
		.unreadable = atomic64_read(&supplier->unreadable),
		.flags = READ_ONCE(supplier->was_stuck) ? UNWIND_SIDE_STUCK : 0,
	};

	return copy_to_user(arg, &status, sizeof(status)) ? -EFAULT : 0;
}

static long supplier_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct unwind_supplier *supplier = file->private_data;

	side_supplier_called(supplier);
	switch (cmd) {
	case UNWIND_SIDE_IOC_ATTACH:
		return with_task(supplier, arg, side_attach);
	case UNWIND_SIDE_IOC_SCAN:
		return with_task(supplier, arg, scan);
	case UNWIND_SIDE_IOC_CLAIM:
		return claim_file(supplier, (void __user *)arg);
	case UNWIND_SIDE_IOC_NEXT:
		return claim_next(supplier, (void __user *)arg);
	case UNWIND_SIDE_IOC_ANSWER:
		return answer(supplier, (void __user *)arg);
	case UNWIND_SIDE_IOC_WAIT:
		return set_wait(supplier, (void __user *)arg);
	case UNWIND_SIDE_IOC_STATUS:
		return get_status(supplier, (void __user *)arg);
	case UNWIND_INTERP_IOC_QUEUE:
		return arg ? -EINVAL : unwind_interp_open_queue(supplier);
	case UNWIND_INTERP_IOC_LAYOUT:
		return unwind_interp_set_layout(supplier, 0, (void __user *)arg);
	case UNWIND_GENERATED_IOC_ENABLE:
		return arg ? -EINVAL : unwind_generated_enable(supplier);
	case UNWIND_GENERATED_IOC_NEXT:
		return arg ? -EINVAL : unwind_generated_next(supplier);
	default:
		return -ENOTTY;
	}
}

static __poll_t supplier_poll(struct file *file, poll_table *wait)
{
	struct unwind_supplier *supplier = file->private_data;

	poll_wait(file, &supplier->request_wait, wait);
	if (unwind_generated_pending(supplier))
		return EPOLLPRI | (side_request_pending(supplier) ? EPOLLIN | EPOLLRDNORM : 0);
	return side_request_pending(supplier) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void tear_down(struct work_struct *work)
{
	struct unwind_supplier *supplier =
		container_of(to_rcu_work(work), struct unwind_supplier, teardown);

	/* A proxy file can outlive the supplier's descriptor, and may be answering right now. */
	scoped_guard(mutex, &supplier->lock)
		side_store_destroy(supplier->store);
	side_supplier_put(supplier);
}

/* Closes @supplier.  Walks stop using its tables at once, and a worker frees them later. */
static void close_supplier(struct unwind_supplier *supplier)
{
	side_queue_close(supplier);
	unwind_generated_close(supplier);
	side_store_close(supplier->store);
	side_supplier_changed(supplier);
	if (supplier->flags & UNWIND_SIDE_ALL)
		side_prune_machine();
	INIT_RCU_WORK(&supplier->teardown, tear_down);
	queue_rcu_work(system_unbound_wq, &supplier->teardown);
}

static int supplier_release(struct inode *inode, struct file *file)
{
	close_supplier(file->private_data);
	return 0;
}

static const struct file_operations supplier_fops = {
	.unlocked_ioctl	= supplier_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.poll		= supplier_poll,
	.release	= supplier_release,
};

/*
 * Returns whether current may create a supplier for all processes.  A crafted table can use a walk
 * to probe any word of a process's memory, so that amounts to the right to debug every process.
 * Checking ptrace access to init gives Yama and the other security modules a chance to refuse.
 */
static bool may_serve_machine(void)
{
	struct task_struct *init;
	bool allowed;

	if (!perfmon_capable() || !capable(CAP_SYS_PTRACE))
		return false;
	scoped_guard(rcu)
		init = get_pid_task(find_pid_ns(1, &init_pid_ns), PIDTYPE_PID);
	allowed = ptrace_may_access(init, PTRACE_MODE_ATTACH_REALCREDS);
	put_task_struct(init);
	return allowed;
}

/**
 * unwind_supplier_create - prctl(PR_SUPPLY_SFRAME)
 * @flags: UNWIND_SIDE_*.
 *
 * Context: System call.
 * Return: A descriptor, or an error of Documentation/userspace-api/unwind-side.rst.
 */
int unwind_supplier_create(unsigned long flags)
{
	unsigned long allowed = UNWIND_SIDE_ALL | UNWIND_SIDE_REQUESTS;
	struct unwind_supplier *supplier;
	int ret;

	/* A supplier can learn of a range only through a request. */
	if (flags & UNWIND_SIDE_REQUESTS)
		allowed |= UNWIND_SIDE_RANGES;
	if (flags & ~allowed)
		return -EINVAL;
	if (flags & UNWIND_SIDE_ALL && !may_serve_machine())
		return -EPERM;

	supplier = kzalloc(sizeof(*supplier), GFP_KERNEL_ACCOUNT);
	if (!supplier)
		return -ENOMEM;
	supplier->store = side_store_create(supplier);
	if (IS_ERR(supplier->store)) {
		ret = PTR_ERR(supplier->store);
		kfree(supplier);
		return ret;
	}
	refcount_set(&supplier->users, 1);
	mutex_init(&supplier->lock);
	INIT_LIST_HEAD(&supplier->queue);
	INIT_LIST_HEAD(&supplier->new_maps);
	init_waitqueue_head(&supplier->request_wait);
	init_waitqueue_head(&supplier->answer_wait);
	supplier->cred = get_current_cred();
	supplier->flags = flags;
	supplier->last_call = jiffies;

	ret = flags & UNWIND_SIDE_ALL ? side_attach_machine(supplier) : 0;
	ret = ret ?: anon_inode_getfd("[sframe]", &supplier_fops, supplier, O_RDWR | O_CLOEXEC);
	if (ret < 0)
		close_supplier(supplier);
	return ret;
}
