// SPDX-License-Identifier: GPL-2.0
/* Bringing the bytes of a file into the page cache for a walk. */
#include <linux/fadvise.h>
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>

#include "readahead.h"
#include "wait.h"

/* Whether the file is on FUSE or a network file system, whose server may never answer a read */
bool unwind_file_has_server(const struct file *file)
{
	const struct address_space *mapping = file->f_mapping;
	const struct file_system_type *type = mapping->host->i_sb->s_type;

	/* FUSE, which has FS_HAS_SUBTYPE, uses a server even on a block device (fuseblk). */
	return mapping->a_ops->read_folio &&
	       (!(type->fs_flags & FS_REQUIRES_DEV) || type->fs_flags & FS_HAS_SUBTYPE);
}

/*
 * Returns whether the walk may sleep without a time limit for a read from @file.  A task may
 * wait like that for a disk, as its own page faults do, but never for a file server.
 */
bool unwind_may_block_on(const struct unwind_reader *reader, const struct file *file)
{
	if (!unwind_may_block(reader))
		return false;
	return !unwind_file_has_server(file);
}

/* For a tmpfs file.  SGP_READ brings a page back from swap, and leaves a hole alone. */
static void read_from_swap(struct file *file, u64 pos)
{
	struct folio *folio;

	if (!shmem_get_folio(file->f_mapping->host, pos >> PAGE_SHIFT, 0, &folio, SGP_READ) &&
	    folio) {
		folio_unlock(folio);
		folio_put(folio);
	}
}

/* Readahead can be turned off, or fail.  Then this reads the one folio that is needed. */
static void read_if_missing(struct file *file, u64 pos)
{
	struct address_space *mapping = file->f_mapping;
	struct folio *folio;

	if (!mapping->a_ops->read_folio)
		return;

	folio = filemap_get_folio(mapping, pos >> PAGE_SHIFT);
	if (!IS_ERR(folio)) {
		bool has_failed = !folio_test_locked(folio) && !folio_test_uptodate(folio);

		folio_put(folio);
		if (!has_failed)
			return;
	}
	filemap_invalidate_lock_shared(mapping);
	folio = read_mapping_folio(mapping, pos >> PAGE_SHIFT, file);
	filemap_invalidate_unlock_shared(mapping);
	if (!IS_ERR(folio))
		folio_put(folio);
}

/* Starts to read @len bytes at @pos.  On some file systems this blocks until the read is done. */
void unwind_start_read(struct file *file, u64 pos, size_t len)
{
	if (shmem_file(file)) {
		read_from_swap(file, pos);
		return;
	}

	/* Not vfs_fadvise(): XFS takes the inode's lock there, which a writer can hold for ever. */
	generic_fadvise(file, pos, len, POSIX_FADV_WILLNEED);
	read_if_missing(file, pos);
}
