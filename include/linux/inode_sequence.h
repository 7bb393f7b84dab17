/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_INODE_SEQUENCE_H
#define _LINUX_INODE_SEQUENCE_H

#include <linux/types.h>

struct inode;

u64 inode_sequence_number(struct inode *inode);

#endif /* _LINUX_INODE_SEQUENCE_H */
