/* SPDX-License-Identifier: GPL-2.0 */
/* Lets umount release the files that the user stack unwinder holds on a task's behalf. */
#ifndef _LINUX_UNWIND_MOUNT_H
#define _LINUX_UNWIND_MOUNT_H

#include <linux/jiffies.h>
#include <linux/unwind_side.h>

struct vfsmount;

#ifdef CONFIG_UNWIND_USER
void unwind_worker_umount(const struct vfsmount *mnt, unsigned long deadline);
#else
static inline void unwind_worker_umount(const struct vfsmount *mnt, unsigned long deadline) { }
#endif

/**
 * unwind_umount - release the files that are held only because a task was traced
 * @mnt: The mount that the caller has the right to unmount, and is about to.
 *
 * A script that runs a program and then unmounts its file system must not fail with EBUSY
 * just because somebody was profiling the machine.
 *
 * Context: May sleep, for a second at most unless a file system hangs.  No locks held.
 */
static inline void unwind_umount(struct vfsmount *mnt)
{
	unsigned long deadline = jiffies + HZ;

	unwind_worker_umount(mnt, deadline);
	unwind_side_umount(mnt, deadline);
}

#endif /* _LINUX_UNWIND_MOUNT_H */
