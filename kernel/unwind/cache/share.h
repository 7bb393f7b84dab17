/* SPDX-License-Identifier: GPL-2.0 */
/* Rule sets that the processes of one user have in common. */
#ifndef _KERNEL_UNWIND_SHARE_H
#define _KERNEL_UNWIND_SHARE_H

#include "set.h"

struct file;
struct unwind_region;

struct unwind_rule_set *unwind_set_get_shared(const struct unwind_region *region,
					      const struct file *file, u64 offset, u64 scope,
					      bool may_sleep);
void unwind_set_put(struct unwind_rule_set *set, bool keep);

#endif /* _KERNEL_UNWIND_SHARE_H */
