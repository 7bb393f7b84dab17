/* SPDX-License-Identifier: GPL-2.0 */
/* The internal file system of proxy and placeholder files. */
#ifndef _KERNEL_UNWIND_SIDE_PSEUDO_H
#define _KERNEL_UNWIND_SIDE_PSEUDO_H

#include <linux/fs.h>

struct file *side_pseudo_file(const struct file_operations *fops);

#endif /* _KERNEL_UNWIND_SIDE_PSEUDO_H */
