/* SPDX-License-Identifier: GPL-2.0 */
/* Proxy files, through which a supplier reads the requested files. */
#ifndef _KERNEL_UNWIND_SIDE_PROXY_H
#define _KERNEL_UNWIND_SIDE_PROXY_H

#include <linux/fs.h>

#include "supplier.h"

struct file *side_proxy_next(struct unwind_supplier *supplier, u32 *id);
const struct inode *side_inode_read(const struct file *file);

#endif /* _KERNEL_UNWIND_SIDE_PROXY_H */
