/* SPDX-License-Identifier: GPL-2.0 */
/* One supplier's tables, by inode. */
#ifndef _KERNEL_UNWIND_SIDE_STORE_H
#define _KERNEL_UNWIND_SIDE_STORE_H

#include <linux/fs.h>

struct side_store;
struct side_table;
struct unwind_interp_layout;
struct unwind_supplier;

/**
 * enum side_state - what a supplier knows about a file
 * @SIDE_UNKNOWN: The file has never been claimed, or has changed since.
 * @SIDE_CHANGING: As %SIDE_UNKNOWN, but the file changes so often that no task waits for it.
 * @SIDE_CLAIMED: The supplier has claimed the file, so an answer is coming.
 * @SIDE_UNAWAITED: Neither request the file nor wait for it.  It has been claimed many times,
 *	and either a claim is open or the supplier has just failed to open the file.
 * @SIDE_RESOLVED: The supplier has answered, or the file cannot have a table.
 */
enum side_state {
	SIDE_UNKNOWN,
	SIDE_CHANGING,
	SIDE_CLAIMED,
	SIDE_UNAWAITED,
	SIDE_RESOLVED,
};

static inline bool side_needs_request(enum side_state state)
{
	return state == SIDE_UNKNOWN || state == SIDE_CHANGING;
}

/* Returns the inode that has the data of @file.  On overlayfs, that is in an underlying layer. */
static inline struct inode *side_inode(const struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

struct side_store *side_store_create(struct unwind_supplier *supplier);
void side_store_close(struct side_store *store);
void side_store_destroy(struct side_store *store);
enum side_state side_store_find(struct side_store *store, const struct file *file,
				struct side_table **table);
bool side_store_claim_is_current(struct side_store *store, u32 id, const struct file *file);
int side_store_claim(struct side_store *store, struct inode *inode, u32 *id);
int side_store_answer(struct side_store *store, u32 id, const struct inode *read,
		      struct side_table *table);
bool side_store_deny(struct side_store *store, u32 id, const struct path *path);
int side_store_set_layout(struct side_store *store, u32 id, struct unwind_interp_layout *layout);
const struct unwind_interp_layout *side_store_find_layout(struct side_store *store,
							  const struct file *file);

#endif /* _KERNEL_UNWIND_SIDE_STORE_H */
