/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to a supplier for the tables of files. */
#ifndef _KERNEL_UNWIND_SIDE_REQUEST_H
#define _KERNEL_UNWIND_SIDE_REQUEST_H

#include <linux/fs.h>
#include <linux/path.h>
#include <linux/refcount.h>
#include <linux/stat.h>

#include "parts.h"
#include "supplier.h"

/**
 * struct side_request - a request to a supplier for the table of one file
 * @users: The ordinary references, which keep the structure allocated.  The hash table, the
 *	caller of side_request_take() and the proxy file each hold one.
 * @active: The active references, which keep @real, @user and @file.  There is one until the
 *	request is revoked, and one for each operation in progress.
 * @revoked: No new active reference can be taken.  Set under requests_lock.
 * @has_server: Opening or reading the file may have to wait for a file server.
 * @id: The id of the claim, or 0 until the file has been claimed.
 * @node: In the hash table of requests, until the last active reference is dropped.
 * @queued: In &unwind_supplier.queue, until the request is taken or revoked.
 * @supplier: The supplier that is asked, with a reference.
 * @requester: A thread that has the file mapped, with a reference.
 * @requested_at: When the request was queued, by ktime_get_ns().
 * @inode: The inode that has the mapped data: see side_inode().
 * @real: The path that keeps @inode alive.
 * @user: The path by which the task knows the file.  The supplier needs access to this path.
 * @real_sb: The superblock of @inode.  Only compared, so it needs no active reference.
 * @user_sb: The superblock of @user.  Only compared, like @real_sb.
 * @file: The real file, once it has been opened.
 * @cred: The credentials of the task that took the request from the queue, with a reference.
 * @name: The path of the file at the time when the request was taken.
 * @stat: The attributes of the file at the time when the request was taken.
 * @parts: The parts of the file that walks have asked for, and their tables.
 */
struct side_request {
	refcount_t		users;
	refcount_t		active;
	bool			revoked;
	bool			has_server;
	u32			id;
	struct hlist_node	node;
	struct list_head	queued;
	struct unwind_supplier	*supplier;
	struct pid		*requester;
	u64			requested_at;
	struct inode		*inode;
	struct path		real;
	struct path		user;
	const struct super_block *real_sb;
	const struct super_block *user_sb;
	struct file		*file;
	const struct cred	*cred;
	char			*name;
	struct kstat		stat;
	struct side_parts	parts;
};

int side_request(struct unwind_supplier *supplier, struct file *file, struct task_struct *task);
bool side_request_pending(struct unwind_supplier *supplier);
struct side_request *side_request_take(struct unwind_supplier *supplier);
bool side_request_get_active(struct side_request *request);
void side_request_put_active(struct side_request *request);
void side_request_end(struct side_request *request);
void side_request_put(struct side_request *request);
void side_queue_close(struct unwind_supplier *supplier);
struct side_request *side_request_find(struct unwind_supplier *supplier, const struct file *file);
bool side_answer_is_coming(struct unwind_supplier *supplier, const struct file *file,
			   u64 *requested_at);

#endif /* _KERNEL_UNWIND_SIDE_REQUEST_H */
