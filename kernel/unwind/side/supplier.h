/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A supplier: a tracer that gives the kernel SFrame tables for files that have none.
 *
 * Each file in this directory calls only those that are listed after it:
 *
 *   ioctl.c    the supplier's descriptor
 *   lookup.c   the walk's entry points
 *   mmap.c     requests for code that has just been mapped
 *   search.c   the search among the suppliers of a process
 *   proxy.c    the file through which a supplier reads a requested file
 *   range.c    placeholder files for code that is in no named file
 *   pseudo.c   the file system of proxy and placeholder files
 *   answer.c   accepting an answer
 *   wait.c     waiting for an answer
 *   open.c     whether a supplier may read a file
 *   request.c  the queue of requests, and their revocation by umount
 *   parts.c    tables for 4 KiB parts of a requested file
 *   scope.c    which processes a supplier serves
 *   store.c    one supplier's tables, by inode
 *   table.c    one table
 */
#ifndef _KERNEL_UNWIND_SIDE_SUPPLIER_H
#define _KERNEL_UNWIND_SIDE_SUPPLIER_H

#include <linux/atomic.h>
#include <linux/cred.h>
#include <linux/jiffies.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <uapi/linux/unwind_side.h>

#include "../cache/invalidate.h"

struct side_store;

/**
 * struct unwind_supplier - the object behind a descriptor from PR_SUPPLY_SFRAME
 * @users: Counts the descriptor, the sets that list the supplier, its requests, and waiters.
 * @cred: The credentials of the task that created the supplier.
 * @flags: The UNWIND_SIDE_* flags that were passed to the prctl.
 * @closed: The descriptor has been closed.  Set under requests_lock.  @store is freed after
 *	an RCU grace period, and under @lock.
 * @store: The supplier's tables.
 * @generation: Counts the calls of side_supplier_changed(), unless the supplier is machine-wide.
 * @lock: Serializes claims and answers.  Never held while a file is opened or read.
 * @teardown: Frees @store.
 * @queue: The requests that have not been taken, oldest first.  Under requests_lock.
 * @nr_queued: The length of @queue.  Under requests_lock.
 * @nr_held: How many requests hold a file, whether queued or taken.  Under requests_lock.
 * @request_wait: Where the supplier polls for requests.
 * @answer_wait: Where tasks wait for answers.
 * @timeout: How long tasks wait for a silent supplier, in jiffies.  With 0, no task waits.
 * @all_wait: Tasks wait even if the supplier is not attached to their process.
 * @early: Tasks wait as soon as they have mapped a file, not only in a walk.
 * @brief: Tasks wait only as long as unwind_sleep_briefly() allows.
 * @stuck: A wait has timed out, and no answer has come since.
 * @was_stuck: @stuck has been set at some time.
 * @silent: A brief wait has timed out, and the supplier has made no call since that wait began.
 * @last_call: The time of the supplier's last ioctl or answer, in jiffies.
 * @waits: How often a task has waited for the supplier.
 * @waited_ns: The total length of those waits.
 * @unreadable: How many requested files the supplier was not allowed to open.
 * @name_queue: The supplier's open name queue, or NULL.  See ../interp/queue.c.
 * @takes_code: The supplier is asked about generated code.  See ../generated/map.c.
 * @new_maps: The new code maps that the supplier has not fetched yet.
 * @nr_new_maps: The length of @new_maps.
 * @has_layouts: The supplier has given the layout of some interpreter.
 *
 * A task that a supplier serves never sleeps on @lock, so the supplier cannot block that task.
 */
struct unwind_supplier {
	refcount_t		users;
	const struct cred	*cred;
	unsigned long		flags;
	bool			closed;
	struct side_store	*store;
	atomic_t		generation;
	struct mutex		lock;		/* for claims and answers */
	struct rcu_work		teardown;

	struct list_head	queue;
	unsigned int		nr_queued;
	unsigned int		nr_held;
	wait_queue_head_t	request_wait;
	wait_queue_head_t	answer_wait;

	unsigned long		timeout;
	bool			all_wait;
	bool			early;
	bool			brief;
	bool			stuck;
	bool			was_stuck;
	bool			silent;
	unsigned long		last_call;
	atomic64_t		waits;
	atomic64_t		waited_ns;
	atomic64_t		unreadable;
	struct unwind_name_queue __rcu *name_queue;
	bool			takes_code;
	struct list_head	new_maps;
	unsigned int		nr_new_maps;
	bool			has_layouts;
};

/* Drops a reference to @supplier.  Does not sleep. */
static inline void side_supplier_put(struct unwind_supplier *supplier)
{
	if (refcount_dec_and_test(&supplier->users)) {
		put_cred(supplier->cred);
		kfree(supplier);
	}
}

/* Notes that @supplier has made a call, and so is alive. */
static inline void side_supplier_called(struct unwind_supplier *supplier)
{
	WRITE_ONCE(supplier->last_call, jiffies);
	WRITE_ONCE(supplier->silent, false);
}

/* Invalidates the cached rules of every process that @supplier serves.  Does not sleep. */
static inline void side_supplier_changed(struct unwind_supplier *supplier)
{
	if (supplier->flags & UNWIND_SIDE_ALL) {
		unwind_cache_invalidate_all();
		return;
	}
	/* Pairs with unwind_side_generation(): a walk that sees the new count sees the change. */
	smp_mb__before_atomic();
	atomic_inc(&supplier->generation);
}

#endif /* _KERNEL_UNWIND_SIDE_SUPPLIER_H */
