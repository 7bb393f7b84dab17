// SPDX-License-Identifier: GPL-2.0
/*
 * The name queue, through which a supplier gets the strings of an interpreter's functions.
 *
 * A stack refers to each function by an id, and the strings for an id are queued only once.
 * The strings do not go in the tracer's ring buffer, where they could be lost or overwritten
 * while later stacks still need them.  If the queue is full, the next walk that meets the
 * function tries again.
 */
#include <linux/anon_inodes.h>
#include <linux/compat.h>
#include <linux/kfifo.h>
#include <linux/pid.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>

#include "../side/supplier.h"
#include "interp.h"
#include "queue.h"

/*
 * The supplier is woken only once this many bytes are queued.  It has to read the queue anyway
 * before it reports any stack, so the wakeup serves only to keep the queue from filling up.
 */
#define WAKE_AT		(UNWIND_INTERP_QUEUE_SIZE / 4)

/**
 * struct unwind_name_queue - the object behind a descriptor from UNWIND_INTERP_IOC_QUEUE
 * @users: Counts the descriptor, and the walks that are using the queue.
 * @rcu: Delays the freeing, since a walk finds the queue under RCU.
 * @id: Identifies the queue to tracers.  Never 0, and never reused.
 * @owner: The process that opened the queue, with a reference until the queue is closed.
 * @supplier: The supplier, also with a reference until the queue is closed.
 * @node: In @queues, until the queue is closed.
 * @write_lock: Serializes the writers of @fifo and of @sent.
 * @read_lock: Serializes the readers of @fifo.  No walk takes it.
 * @wait: Where the reader polls.
 * @fifo: Holds a &struct unwind_interp_function for each function, in @bytes.
 * @sent: The functions that need not be queued again.
 * @bytes: The storage of @fifo.
 */
struct unwind_name_queue {
	refcount_t		users;
	struct rcu_head		rcu;
	u64			id;
	struct pid		*owner;
	struct unwind_supplier	*supplier;
	struct list_head	node;
	spinlock_t		write_lock;	/* for fifo and sent */
	struct mutex		read_lock;	/* for fifo */
	wait_queue_head_t	wait;
	struct kfifo		fifo;
	struct interp_sent	sent;
	u8			bytes[UNWIND_INTERP_QUEUE_SIZE];
};

/* The mutex guards the list, the last id, and changes to &unwind_supplier.name_queue. */
static LIST_HEAD(queues);
static DEFINE_MUTEX(queues_lock);
static u64 last_id;

u64 interp_queue_id(const struct unwind_name_queue *queue)
{
	return queue->id;
}

const struct interp_sent *interp_queue_sent(const struct unwind_name_queue *queue)
{
	return &queue->sent;
}

/* Takes a reference to a @queue that was found under RCU.  Returns false if it is being freed. */
bool interp_queue_tryget(struct unwind_name_queue *queue)
{
	return refcount_inc_not_zero(&queue->users);
}

/* Drops a reference to @queue.  Does not sleep. */
void interp_queue_put(struct unwind_name_queue *queue)
{
	if (refcount_dec_and_test(&queue->users))
		kvfree_rcu(queue, rcu);
}

/* Whether an entry of @size bytes would fit now */
bool interp_queue_has_room(struct unwind_name_queue *queue, size_t size)
{
	/* A stale answer does no harm. */
	return data_race(kfifo_avail(&queue->fifo)) >= size;
}

/* Queues a copy of @entry, if there is room.  Task context; does not sleep. */
void interp_queue_add(struct unwind_name_queue *queue, const struct unwind_interp_function *entry)
{
	u64 *set = queue->sent.ids[interp_sent_set(entry->id)];
	int i;

	scoped_guard(spinlock, &queue->write_lock) {
		if (interp_was_sent(&queue->sent, entry->id) ||
		    !interp_queue_has_room(queue, entry->size))
			return;
		kfifo_in(&queue->fifo, entry, entry->size);
		/*
		 * Publish the entry before the id.  A walk that sees the id as sent delivers
		 * its stack at once, and the supplier must then be able to read the entry.
		 */
		smp_wmb();
		for (i = INTERP_SENT_WAYS - 1; i; i--)
			WRITE_ONCE(set[i], set[i - 1]);
		WRITE_ONCE(set[0], entry->id);
	}
	/*
	 * The length is read without the lock.  If that loses a wakeup, the next entry makes up
	 * for it.
	 */
	if (data_race(kfifo_len(&queue->fifo)) >= WAKE_AT && wq_has_sleeper(&queue->wait))
		wake_up_interruptible(&queue->wait);
}

static ssize_t queue_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	struct unwind_name_queue *queue = file->private_data;
	unsigned int copied;
	int err;

	if (mutex_lock_killable(&queue->read_lock))
		return -EINTR;
	/* Take the length under the lock, so that the entries up to it are whole. */
	scoped_guard(spinlock, &queue->write_lock)
		size = min_t(size_t, size, kfifo_len(&queue->fifo));
	err = kfifo_to_user(&queue->fifo, buf, size, &copied);
	mutex_unlock(&queue->read_lock);
	if (copied)
		return copied;
	return err ?: -EAGAIN;
}

static __poll_t queue_poll(struct file *file, poll_table *wait)
{
	struct unwind_name_queue *queue = file->private_data;
	unsigned int len;

	poll_wait(file, &queue->wait, wait);
	spin_lock(&queue->write_lock);
	len = kfifo_len(&queue->fifo);
	spin_unlock(&queue->write_lock);
	return len >= WAKE_AT ? EPOLLIN | EPOLLRDNORM : 0;
}

static long queue_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct unwind_name_queue *queue = file->private_data;
	unsigned int set, way;

	if (cmd != UNWIND_INTERP_IOC_FORGET)
		return -ENOTTY;
	if (arg)
		return -EINVAL;

	for (set = 0; set < INTERP_SENT_SETS; set++) {
		spin_lock(&queue->write_lock);
		for (way = 0; way < INTERP_SENT_WAYS; way++)
			WRITE_ONCE(queue->sent.ids[set][way], 0);
		spin_unlock(&queue->write_lock);
	}
	return 0;
}

static void close_queue(struct unwind_name_queue *queue)
{
	lockdep_assert_held(&queues_lock);
	list_del(&queue->node);
	RCU_INIT_POINTER(queue->supplier->name_queue, NULL);
	side_supplier_put(queue->supplier);
	put_pid(queue->owner);
	interp_queue_put(queue);
}

static int queue_release(struct inode *inode, struct file *file)
{
	guard(mutex)(&queues_lock);
	close_queue(file->private_data);
	return 0;
}

static const struct file_operations queue_fops = {
	.read		= queue_read,
	.poll		= queue_poll,
	.unlocked_ioctl	= queue_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.release	= queue_release,
};

static u64 find_own_queue(void)
{
	struct unwind_name_queue *queue;

	lockdep_assert_held(&queues_lock);
	list_for_each_entry(queue, &queues, node) {
		if (queue->owner == task_tgid(current))
			return queue->id;
	}
	return 0;
}

/**
 * unwind_interp_own_queue - get the id of the name queue that the calling process opened
 *
 * The frames for a queue come from the memory of traced processes.  So a tracer must deliver
 * them only to the process that opened the queue, or to a buffer which that process has chosen.
 *
 * Context: May sleep.
 * Return: The id for &unwind_tracer.name_queue and unwind_interp_frames(), or 0 if there is no
 * such queue.  The id is safe to use after the queue has been closed.
 */
u64 unwind_interp_own_queue(void)
{
	guard(mutex)(&queues_lock);
	return find_own_queue();
}

/**
 * unwind_interp_open_queue - handle UNWIND_INTERP_IOC_QUEUE
 * @supplier: The supplier.
 *
 * Context: System call.
 * Return: A descriptor, -EBUSY if @supplier or the calling process has a queue, or another error.
 */
int unwind_interp_open_queue(struct unwind_supplier *supplier)
{
	struct unwind_name_queue *queue = kvmalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	int fd;

	if (!queue)
		return -ENOMEM;
	memset(queue, 0, offsetof(struct unwind_name_queue, bytes));
	refcount_set(&queue->users, 1);
	spin_lock_init(&queue->write_lock);
	mutex_init(&queue->read_lock);
	init_waitqueue_head(&queue->wait);
	fd = kfifo_init(&queue->fifo, queue->bytes, sizeof(queue->bytes));

	guard(mutex)(&queues_lock);
	if (fd || rcu_access_pointer(supplier->name_queue) || find_own_queue()) {
		kvfree(queue);
		return fd ?: -EBUSY;
	}
	queue->id = ++last_id;
	queue->owner = get_pid(task_tgid(current));
	queue->supplier = supplier;
	refcount_inc(&supplier->users);
	list_add(&queue->node, &queues);
	rcu_assign_pointer(supplier->name_queue, queue);
	/*
	 * Invalidate the rule cache.  Walks then look up each mapping again, which is when they
	 * discover the interpreters for this queue.
	 */
	side_supplier_changed(supplier);

	fd = anon_inode_getfd("[sframe-names]", &queue_fops, queue, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		close_queue(queue);
	return fd;
}
