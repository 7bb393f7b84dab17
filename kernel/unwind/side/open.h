/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a requested file for a supplier. */
#ifndef _KERNEL_UNWIND_SIDE_OPEN_H
#define _KERNEL_UNWIND_SIDE_OPEN_H

#include <linux/errno.h>

#include "request.h"

struct file *side_open(const struct side_request *request, bool nowait);

/* Returns whether a later attempt to open a file may succeed, after one has failed with @err. */
static inline bool side_error_is_transient(int err)
{
	return err == -ENOMEM || err == -ENFILE || err == -EAGAIN || err == -ESRCH ||
	       err == -EINTR || err == -ERESTARTSYS;
}

#endif /* _KERNEL_UNWIND_SIDE_OPEN_H */
