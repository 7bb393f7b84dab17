/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for a supplier's answer. */
#ifndef _KERNEL_UNWIND_SIDE_WAIT_H
#define _KERNEL_UNWIND_SIDE_WAIT_H

#include <linux/fs.h>
#include <linux/unwind_walk.h>

#include "supplier.h"

void side_mark_stuck(struct unwind_supplier *supplier);
void side_wait(struct unwind_supplier *supplier, const struct file *file, unsigned long part,
	       struct unwind_reader *reader);
void side_wait_while(struct unwind_supplier *supplier, struct unwind_reader *reader,
		     bool (*is_awaited)(void *data), void *data);

#endif /* _KERNEL_UNWIND_SIDE_WAIT_H */
