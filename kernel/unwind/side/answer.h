/* SPDX-License-Identifier: GPL-2.0 */
/* Accepting a supplier's answer. */
#ifndef _KERNEL_UNWIND_SIDE_ANSWER_H
#define _KERNEL_UNWIND_SIDE_ANSWER_H

#include <linux/fs.h>

#include "supplier.h"
#include "table.h"

struct side_request;

int side_finish_claim(struct unwind_supplier *supplier, u32 id, const struct inode *read,
		      struct side_table *table);
int side_answer(struct unwind_supplier *supplier, const struct unwind_side_answer *answer,
		const struct inode *read);
int side_answer_part(struct side_request *request, const struct unwind_side_part *part);

#endif /* _KERNEL_UNWIND_SIDE_ANSWER_H */
