/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules and names for generated code: what the rest of kernel/unwind needs.
 *
 * Each file in this directory calls only those that are listed after it:
 *
 *   frames.c   a walk's frames in such code
 *   map.c      the code map of a process, and its descriptor
 *   request.c  asking the supplier about an address, and waiting for the answer
 *   block.c    the supplier's answers
 */
#ifndef _KERNEL_UNWIND_GENERATED_H
#define _KERNEL_UNWIND_GENERATED_H

#include <linux/errno.h>
#include <linux/types.h>

struct unwind_supplier;
struct unwind_walk;

#ifdef CONFIG_UNWIND_USER_GENERATED

/* frames.c */
int unwind_generated_find_rule(struct unwind_walk *walk);

/* map.c */
int unwind_generated_enable(struct unwind_supplier *supplier);
int unwind_generated_next(struct unwind_supplier *supplier);
bool unwind_generated_pending(struct unwind_supplier *supplier);
void unwind_generated_close(struct unwind_supplier *supplier);

#else /* !CONFIG_UNWIND_USER_GENERATED */

static inline int unwind_generated_find_rule(struct unwind_walk *walk) { return -ENOENT; }
static inline int unwind_generated_enable(struct unwind_supplier *supplier) { return -ENOTTY; }
static inline int unwind_generated_next(struct unwind_supplier *supplier) { return -ENOTTY; }
static inline bool unwind_generated_pending(struct unwind_supplier *supplier) { return false; }
static inline void unwind_generated_close(struct unwind_supplier *supplier) { }

#endif /* CONFIG_UNWIND_USER_GENERATED */

#endif /* _KERNEL_UNWIND_GENERATED_H */
