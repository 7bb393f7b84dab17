/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Side tables.  Dependencies point one way:
 *
 *   side.c (the walk's end)       \   side_scope.c (whom a supplier serves)
 *                                  -> side_request.c (asking, and waiting)
 *   side_supplier.c (the ioctls)  /     -> side_store.c (files and their tables)
 *                                         -> side_table.c (one table)
 */
#ifndef _KERNEL_UNWIND_SIDE_H
#define _KERNEL_UNWIND_SIDE_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/unwind_side.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <uapi/linux/unwind_side.h>

#include "internal.h"

struct side_request;
struct side_store;

/**
 * struct unwind_supplier - what is behind a descriptor from PR_SUPPLY_SFRAME
 * @users: The descriptor, the sets that list it, and the tasks that wait for it.
 * @cred: Of its creator.
 * @flags: UNWIND_SIDE_*, as it was created.
 * @closed: Set under @queue_lock.  @store goes an RCU grace period later.
 * @store: Its tables.
 * @changes: Counts the times that a walk's choice of table may have changed unasked.
 *	One counter serves all that are machine-wide.
 * @own_changes: That counter, for any other.
 * @lock: Serializes claims and answers, and the taking of requests.
 * @teardown: Frees @store.
 * @queue_lock: Guards the next three.
 * @queue: A ring of the files that are wanted.
 * @head: Counts the requests made.
 * @tail: Counts those taken.
 * @asked: For poll().
 * @answered: For the tasks that wait.
 * @patience: In jiffies; 0 if nobody waits.
 * @all_wait: Tasks wait even if it is not attached to them.
 * @early: They wait when they have mapped a file, not only in a walk.
 * @stuck: A wait has timed out.  Never cleared.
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

	spinlock_t		queue_lock;	/* see above */
	struct side_request	*queue;
	unsigned int		head;
	unsigned int		tail;
	wait_queue_head_t	asked;
	wait_queue_head_t	answered;

	unsigned long		patience;
	bool			all_wait;
	bool			early;
	bool			stuck;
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
void side_store_deny(struct side_store *store, u32 id, const struct path *path);

/* side_request.c */

int side_queue_create(struct unwind_supplier *supplier);
void side_queue_close(struct unwind_supplier *supplier);
int side_request(struct unwind_supplier *supplier, struct file *file);
bool side_request_pending(struct unwind_supplier *supplier);
struct file *side_request_take(struct unwind_supplier *supplier, u32 *id);
void side_request_wait(struct unwind_supplier *supplier, const struct file *file);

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
