/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Side tables.  Each file calls only those below it:
 *
 *   side.c           the walk's end          side_supplier.c  the ioctls
 *   side_loan.c      a wanted file's descriptor
 *   side_range.c     stand-in files for code that is in none
 *   side_answer.c    answers                 side_wait.c      waiting for them
 *   side_open.c      who may read a file     side_request.c   the queue, and umount
 *   side_scope.c     whom a supplier serves  side_store.c     files and their tables
 *   side_table.c     one table
 */
#ifndef _KERNEL_UNWIND_SIDE_H
#define _KERNEL_UNWIND_SIDE_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/stat.h>
#include <linux/unwind_side.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <uapi/linux/unwind_side.h>

#include "internal.h"

struct side_store;

/**
 * struct unwind_supplier - what is behind a descriptor from PR_SUPPLY_SFRAME
 * @users: The descriptor, the sets that list it, its requests, and the tasks that wait.
 * @cred: Of its creator.
 * @flags: UNWIND_SIDE_*, as it was created.
 * @closed: Set under the lock of side_request.c.  @store goes after an RCU grace period,
 *	and after whoever held @lock then has dropped it.
 * @store: Its tables.
 * @changes: Counts the times that a walk's choice of table may have changed unasked.
 *	One counter serves all that are machine-wide.
 * @own_changes: That counter, for any other.
 * @lock: Serializes claims and answers.  Never held while a file is opened or read.
 * @teardown: Frees @store.
 * @queue: The requests that have not been taken, oldest first.  Under the same lock as @closed.
 * @nr_queued: How many.  Likewise.
 * @nr_held: How many requests hold a file, taken or not.  Likewise.
 * @asked: For poll().
 * @answered: For the tasks that wait.
 * @patience: In jiffies; 0 if nobody waits.
 * @all_wait: Tasks wait even if it is not attached to them.
 * @early: They wait when they have mapped a file, not only in a walk.
 * @brief: Only as long as unwind_sleep_briefly() allows.
 * @stuck: A wait has timed out, and no answer has come since.
 * @was_stuck: That has happened at some time.
 * @last_call: When it last showed life, in jiffies.
 * @waits: For &struct unwind_side_status.
 * @waited_ns: Likewise.
 * @unreadable: Likewise.
 *
 * No lock of a supplier is ever slept on by a task that it serves.
 */
struct unwind_supplier {
	refcount_t		users;
	const struct cred	*cred;
	unsigned long		flags;
	bool			closed;
	struct side_store	*store;
	atomic_t		*changes;
	atomic_t		own_changes;
	struct mutex		lock;		/* see above */
	struct rcu_work		teardown;

	struct list_head	queue;
	unsigned int		nr_queued;
	unsigned int		nr_held;
	wait_queue_head_t	asked;
	wait_queue_head_t	answered;

	unsigned long		patience;
	bool			all_wait;
	bool			early;
	bool			brief;
	bool			stuck;
	bool			was_stuck;
	unsigned long		last_call;
	atomic64_t		waits;
	atomic64_t		waited_ns;
	atomic64_t		unreadable;
};

/* side_table.c */

/**
 * struct side_table - what a supplier has given for a file.  It never changes
 * @users: Its entry in the store, and the walks that are not atomic.
 * @rcu: For freeing in any context.
 * @file: Shared memory with the table, and then the extra one.
 * @main: The table, opened.  Only a copy in &struct unwind_side can be read.
 * @extra: Likewise.  Its size is 0 if there is none.
 * @extra_reg: The register that @extra tracks.
 * @marks: The index of @main.
 */
struct side_table {
	refcount_t		users;
	struct rcu_head		rcu;
	struct file		*file;
	struct sframe_table	main;
	struct sframe_table	extra;
	u8			extra_reg;
	s64			marks[];
};

struct side_table *side_table_create(const struct unwind_side_answer *answer);
void side_table_put(struct side_table *table);

/* side_store.c */

enum side_state {
	SIDE_UNKNOWN,	/* never claimed, or changed since */
	SIDE_CHANGING,	/* the same, and so often that nobody is to wait for it */
	SIDE_CLAIMED,	/* an answer is coming */
	SIDE_UNAWAITED,	/* the same, for a file that changes as often */
	SIDE_SETTLED,	/* there is nothing to ask or wait for */
};

static inline bool side_needs_request(enum side_state state)
{
	return state == SIDE_UNKNOWN || state == SIDE_CHANGING;
}

/* What is mapped: on a stacked file system, the inode that has the data. */
static inline struct inode *side_inode(const struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

static inline void side_count_change(atomic_t *changes)
{
	/* A walk that sees the new count must see the change too. */
	smp_mb__before_atomic();
	atomic_inc(changes);
}

struct side_store *side_store_create(atomic_t *changes);
void side_store_close(struct side_store *store);
void side_store_destroy(struct side_store *store);
enum side_state side_store_find(struct side_store *store, const struct file *file,
				struct side_table **table);
int side_store_claim(struct side_store *store, struct inode *inode, u32 *id);
int side_store_answer(struct side_store *store, u32 id, const struct inode *read,
		      struct side_table *table);
bool side_store_deny(struct side_store *store, u32 id, const struct path *path);

/* side_request.c */

/**
 * struct side_request - a file that is wanted
 * @users: @node, whoever is taking it from the queue, and its descriptor.
 * @pins: Of @real, @user and @file.  One until it is recalled, and one for each use.
 * @recalled: It is to let go of those, and cannot be pinned again.
 * @remote: Opening or reading the file may take a server.
 * @id: Of its claim; 0 until that is made.
 * @node: Finds it by @inode, until it has let go.
 * @queued: In &unwind_supplier.queue, until it is taken or recalled.
 * @supplier: Who is asked, with a reference.
 * @asker: A thread that has the file mapped, with a reference.
 * @asked_at: When, by ktime_get_ns().
 * @inode: What is mapped.  On a stacked file system, that of the lowest layer.
 * @real: Keeps @inode alive.
 * @user: The file as the task knows it, which is the one that a supplier may open.
 * @real_sb: That of @real.  Only ever compared, so it needs no pin.
 * @user_sb: That of @user.  Likewise.
 * @file: The file, once it has been opened.
 * @taker: The credentials with which it was taken from the queue, with a reference.
 * @name: Its path then.
 * @stat: Its attributes then.
 */
struct side_request {
	refcount_t		users;
	refcount_t		pins;
	bool			recalled;
	bool			remote;
	u32			id;
	struct hlist_node	node;
	struct list_head	queued;
	struct unwind_supplier	*supplier;
	struct pid		*asker;
	u64			asked_at;
	struct inode		*inode;
	struct path		real;
	struct path		user;
	const struct super_block *real_sb;
	const struct super_block *user_sb;
	struct file		*file;
	const struct cred	*taker;
	char			*name;
	struct kstat		stat;
};

int side_request(struct unwind_supplier *supplier, struct file *file, struct task_struct *task);
bool side_request_pending(struct unwind_supplier *supplier);
struct side_request *side_request_take(struct unwind_supplier *supplier);
bool side_request_pin(struct side_request *request);
void side_request_unpin(struct side_request *request);
void side_request_end(struct side_request *request);
void side_request_put(struct side_request *request);
void side_queue_close(struct unwind_supplier *supplier);
bool side_answer_is_coming(struct unwind_supplier *supplier, const struct file *file,
			   u64 *asked_at);

/* side_open.c */

struct file *side_open(const struct side_request *request, bool nowait);

/* Whether a later request for the file may fare better than one that got @err. */
static inline bool side_open_may_pass(int err)
{
	return err == -ENOMEM || err == -ENFILE || err == -EAGAIN || err == -ESRCH ||
	       err == -EINTR || err == -ERESTARTSYS;
}

/* side_wait.c */

void side_give_up_waiting(struct unwind_supplier *supplier);
void side_wait(struct unwind_supplier *supplier, const struct file *file,
	       const struct unwind_reader *reader);

/* side_answer.c */

int side_settle(struct unwind_supplier *supplier, u32 id, const struct inode *read,
		struct side_table *table);
int side_answer(struct unwind_supplier *supplier, const struct unwind_side_answer *answer,
		const struct inode *read);

/* side_range.c */

bool side_is_range(const struct inode *inode);
unsigned long side_range_start(const struct inode *inode);
struct file *side_range_find(struct mm_struct *mm, unsigned long start, unsigned long end);
bool side_range_is_current(const struct file *stand_in, const struct file *mapped);
void side_range_unshare(const struct vm_area_struct *vma);
bool side_range_has_room(struct mm_struct *mm);
struct file *side_range_get(const struct vm_area_struct *vma);
ssize_t side_range_read(const struct side_request *request, loff_t *pos, struct iov_iter *iter);

/* side_loan.c */

struct file *side_pseudo_file(const struct file_operations *fops);
struct file *side_loan_next(struct unwind_supplier *supplier, u32 *id);
const struct inode *side_inode_read(const struct file *file);

/* side_scope.c */

#define MAX_SUPPLIERS	16

/**
 * struct unwind_suppliers - those that serve a process, or the machine
 * @users: A child shares its parent's set.
 * @rcu: Walks take no reference.
 * @nr: How many.
 * @serial: One more than that of the set which it replaced.
 * @list: Oldest first, each with a reference.  Some may be closed.
 *
 * A set never changes, but is replaced.
 */
struct unwind_suppliers {
	refcount_t		users;
	struct rcu_head		rcu;
	unsigned int		nr;
	unsigned int		serial;
	struct unwind_supplier	*list[MAX_SUPPLIERS];
};

extern atomic_t side_machine_changes;

void side_supplier_put(struct unwind_supplier *supplier);
int side_attach(struct unwind_supplier *supplier, struct task_struct *task);
int side_attach_machine(struct unwind_supplier *supplier);
void side_prune_machine(void);
bool side_surely_serves(const struct unwind_supplier *supplier, struct mm_struct *mm);
bool side_may_serve(const struct unwind_supplier *supplier, struct mm_struct *mm);
bool side_serves(const struct unwind_supplier *supplier, struct mm_struct *mm);

#endif /* _KERNEL_UNWIND_SIDE_H */
