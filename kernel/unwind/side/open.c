// SPDX-License-Identifier: GPL-2.0
/* Opens a requested file for a supplier, but only if the supplier could open it by name. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "open.h"
#include "store.h"

/* Returns 0 if current can reach @path by looking up its name, starting from @root. */
static int look_up_from(const struct path *root, const struct path *path, unsigned int flags)
{
	char *buf __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	struct path found;
	const char *name;
	int err;

	if (!buf)
		return -ENOMEM;
	name = __d_path(path, root, buf, PATH_MAX);
	if (IS_ERR_OR_NULL(name))
		return -EACCES;
	err = vfs_path_lookup(root->dentry, root->mnt, name, flags | LOOKUP_NO_SYMLINKS, &found);
	if (err)
		return err;
	err = path_equal(path, &found) ? 0 : -EACCES;
	path_put(&found);
	return err;
}

static int look_up_as(struct task_struct *task, const struct path *path, unsigned int flags)
{
	struct path root = {};
	int err;

	task_lock(task);
	if (task->fs)
		get_fs_root(task->fs, &root);
	task_unlock(task);
	if (!root.dentry)
		return -ESRCH;
	err = look_up_from(&root, path, flags);
	path_put(&root);
	return err;
}

/*
 * Returns 0 if current can reach @path by name.  Tries from the supplier's root directory, and
 * then from that of the traced process, which a debugger could reach through /proc/PID/root.
 */
static int look_up(const struct side_request *request, const struct path *path,
		   unsigned int flags)
{
	int err = look_up_as(current, path, flags);
	struct task_struct *requester;

	if (!err || side_error_is_transient(err))
		return err;
	requester = get_pid_task(request->requester, PIDTYPE_PID);
	if (!requester)
		return -ESRCH;
	err = look_up_as(requester, path, flags);
	put_task_struct(requester);
	return err;
}

/*
 * A process can keep a file mapped after it has lost the right to search the file's
 * directories.  /proc/PID/map_files requires a capability for that reason.  Here too, a
 * supplier that lacks CAP_SYS_PTRACE must be able to search every directory on the way.
 */
static int check_directories(const struct side_request *request, unsigned int flags)
{
	struct path path = request->user;
	struct dentry *parent;
	int err = 0;

	/* A memfd is in no directory. */
	if (path.mnt->mnt_flags & MNT_INTERNAL || ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE))
		return 0;

	/* For a deleted file, such as an upgraded library, check the directory that it was in. */
	dget(path.dentry);
	while (!err && d_unlinked(path.dentry) && path.dentry != path.mnt->mnt_root) {
		parent = dget_parent(path.dentry);
		dput(path.dentry);
		path.dentry = parent;
		err = path_permission(&path, MAY_EXEC);
	}
	err = err ?: look_up(request, &path, flags);
	dput(path.dentry);
	return err;
}

static struct file *open_for_reading(const struct path *path)
{
	/* O_NONBLOCK: the holder of a lease must not stall the supplier. */
	return dentry_open(path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
}

/**
 * side_open - open the file that a task has mapped, with the credentials of current
 * @request: The request for the file.  The caller holds an active reference.
 * @nowait: Fail with -EAGAIN rather than contact a file server, which might never answer.
 *
 * Context: May sleep.  No lock of the supplier may be held.
 * Return: The file, open for reading, or an error pointer.
 */
struct file *side_open(const struct side_request *request, bool nowait)
{
	struct file *file;
	int err;

	if (nowait && request->has_server)
		return ERR_PTR(-EAGAIN);
	err = path_permission(&request->user, MAY_READ) ?:
	      check_directories(request, nowait ? LOOKUP_CACHED : 0);
	if (err)
		return ERR_PTR(err);

	file = open_for_reading(&request->user);
	if (IS_ERR(file) || side_inode(file) == request->inode)
		return file;

	/* Overlayfs has copied the file up since it was mapped.  Open the mapped, lower file. */
	__fput_sync(file);
	err = path_permission(&request->real, MAY_READ);
	return err ? ERR_PTR(err) : open_for_reading(&request->real);
}
