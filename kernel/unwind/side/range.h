/* SPDX-License-Identifier: GPL-2.0 */
/* Placeholder files, which stand for code that is in no file with a name. */
#ifndef _KERNEL_UNWIND_SIDE_RANGE_H
#define _KERNEL_UNWIND_SIDE_RANGE_H

#include <linux/mm_types.h>

#include "request.h"

bool side_is_range(const struct inode *inode);
unsigned long side_range_start(const struct inode *inode);
struct file *side_range_find(struct mm_struct *mm, unsigned long start, unsigned long end);
bool side_range_is_current(const struct file *placeholder, const struct file *mapped);
void side_range_unshare(const struct vm_area_struct *vma);
bool side_range_has_room(struct mm_struct *mm);
struct file *side_range_get(const struct vm_area_struct *vma);
ssize_t side_range_read(const struct side_request *request, loff_t *pos, struct iov_iter *iter);

#endif /* _KERNEL_UNWIND_SIDE_RANGE_H */
