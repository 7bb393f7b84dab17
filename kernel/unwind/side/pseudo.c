// SPDX-License-Identifier: GPL-2.0
/*
 * The internal file system of proxy and placeholder files.  The d_fsdata of a proxy is its
 * request.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/init.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>
#include <linux/string.h>

#include "pseudo.h"
#include "request.h"

static struct vfsmount *pseudo_mnt __ro_after_init;

static char *pseudo_dname(struct dentry *dentry, char *buf, int size)
{
	const struct side_request *request = dentry->d_fsdata;
	int len;

	/* A placeholder file has no request. */
	if (!request)
		return dynamic_dname(buf, size, "[code]");
	len = strlen(request->name) + 1;
	return len > size ? ERR_PTR(-ENAMETOOLONG) : memcpy(buf + size - len, request->name, len);
}

/* The dentry owns the reference to the request, since O_PATH can make it outlive the file. */
static void pseudo_d_release(struct dentry *dentry)
{
	if (dentry->d_fsdata)
		side_request_put(dentry->d_fsdata);
}

static const struct dentry_operations pseudo_dops = {
	.d_dname	= pseudo_dname,
	.d_release	= pseudo_d_release,
};

/**
 * side_pseudo_file - make a file that is open for reading, with an inode of its own
 * @fops: The operations of the file.
 *
 * Context: May sleep.
 * Return: The file, or an error pointer.
 */
struct file *side_pseudo_file(const struct file_operations *fops)
{
	struct inode *inode = alloc_anon_inode(pseudo_mnt->mnt_sb);
	struct file *file;

	if (IS_ERR(inode))
		return ERR_CAST(inode);
	inode->i_fop = fops;
	file = alloc_file_pseudo(inode, pseudo_mnt, "", O_RDONLY | O_LARGEFILE, fops);
	if (IS_ERR(file))
		iput(inode);
	return file;
}

static int pseudo_init_fs_context(struct fs_context *fc)
{
	struct pseudo_fs_context *ctx = init_pseudo(fc, ANON_INODE_FS_MAGIC);

	if (!ctx)
		return -ENOMEM;
	ctx->dops = &pseudo_dops;
	fc->s_iflags |= SB_I_NOEXEC;
	return 0;
}

static struct file_system_type pseudo_fs_type = {
	.name		= "sframe_loan",
	.init_fs_context = pseudo_init_fs_context,
	.kill_sb	= kill_anon_super,
};

static int __init side_pseudo_init(void)
{
	pseudo_mnt = kern_mount(&pseudo_fs_type);
	if (IS_ERR(pseudo_mnt))
		panic("Cannot mount %s: %pe\n", pseudo_fs_type.name, pseudo_mnt);
	return 0;
}
fs_initcall(side_pseudo_init);
