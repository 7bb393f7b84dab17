// SPDX-License-Identifier: GPL-2.0
/* Reading a mapped file for a walk, from the page cache if at all possible. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>
#include <linux/swap.h>
#include <linux/timekeeping.h>
#include <linux/uio.h>

#include "internal.h"

/* @mapping has a file or an image, and must outlive the use of @file. */
void unwind_file_init(struct unwind_file *file, struct unwind_reader *reader,
		      const struct unwind_mapping *mapping)
{
	*file = (struct unwind_file) {
		.reader = reader,
		.file = mapping->file,
		.image = mapping->image,
		.image_size = mapping->image_size,
	};
}

static struct folio *get_folio(struct unwind_file *file, pgoff_t index)
{
	struct folio *folio;

	if (unwind_is_atomic(file->reader))
		return unwind_hold_folio(file->reader, file->file->f_mapping, index);
	folio = filemap_get_folio(file->file->f_mapping, index);
	return IS_ERR(folio) ? NULL : folio;
}

static void put_folio(struct unwind_file *file, struct folio *folio)
{
	if (unwind_is_atomic(file->reader))
		unwind_hold_put_folio(file->reader, folio);
	else
		folio_put(folio);
}

/* Ends a run of reads.  Another may follow. */
void unwind_file_done(struct unwind_file *file)
{
	if (file->folio)
		put_folio(file, file->folio);
	file->folio = NULL;
	file->window_size = 0;
}

static u64 file_size(const struct unwind_file *file)
{
	return file->image ? file->image_size : i_size_read(file->file->f_mapping->host);
}

static struct folio *cached_folio(struct unwind_file *file, u64 pos)
{
	struct folio *folio = file->folio;

	if (folio && pos - folio_pos(folio) < folio_size(folio))
		return folio;
	unwind_file_done(file);

	folio = get_folio(file, pos >> PAGE_SHIFT);
	if (!folio)
		return NULL;
	/* tmpfs keeps a page that has failed, and reading it is fatal. */
	if (!folio_test_uptodate(folio) || folio_contain_hwpoisoned_page(folio)) {
		put_folio(file, folio);
		return NULL;
	}
	/* Nothing else touches a table, so reclaim would think it cold. */
	if (file->reader->may_sleep)
		folio_mark_accessed(folio);
	file->folio = folio;
	file->window = folio_address(folio);
	file->window_pos = folio_pos(folio);
	file->window_size = clamp_t(loff_t, file_size(file) - file->window_pos, 0,
				    folio_size(folio));
	return folio;
}

static int wait_for_read(const struct unwind_file *file, struct folio *folio)
{
	u64 since = ktime_get_ns();

	if (unwind_may_block_on(file->reader, file->file))
		return folio_wait_locked_killable(folio);

	while (folio_test_locked(folio)) {
		if (unwind_poll(file->reader, since))
			return -EFAULT;
	}
	return 0;
}

/*
 * Reads ahead, and waits for that.  Unlike read(), this can be killed whatever a server
 * does, and leaves no trace in atime or inotify.  Returns -ENOENT if the file does not
 * work that way, and 0 also if the folio was replaced meanwhile.
 */
static int wait_for_folio(struct unwind_file *file, u64 pos, size_t len)
{
	struct folio *folio;
	int err;

	err = unwind_fetch(file->reader, file->file, pos, len);
	if (err)
		return err;

	folio = filemap_get_folio(file->file->f_mapping, pos >> PAGE_SHIFT);
	if (IS_ERR(folio))
		return -ENOENT;

	if (wait_for_read(file, folio) || folio_contain_hwpoisoned_page(folio))
		err = -EFAULT;
	else if (!folio_test_uptodate(folio) && READ_ONCE(folio->mapping))
		err = -ENOENT;
	folio_put(folio);
	return err;
}

/* Sets file->folio, or returns -ENOENT if the bytes can be had only with read(). */
static int find_folio(struct unwind_file *file, u64 pos, size_t len)
{
	int err = 0;

	/* Such a file has no page cache. */
	if (IS_DAX(file->file->f_mapping->host))
		return file->reader->may_sleep ? -ENOENT : -EFAULT;

	while (!err && !cached_folio(file, pos))
		err = unwind_charge_wait(file->reader) ?: wait_for_folio(file, pos, len);
	if (err && file->reader->prefetches)
		unwind_prefetch(file->file, pos, len);
	return err;
}

/* For a file that cannot be read into the page cache. */
static int read_uncached(struct unwind_file *file, void *dst, loff_t pos, size_t len)
{
	const struct address_space *mapping = file->file->f_mapping;
	const struct inode *inode = mapping->host;
	bool in_memory = shmem_file(file->file) || (IS_DAX(inode) && inode->i_sb->s_bdev);
	struct kvec vec = { dst, len };
	struct iov_iter iter;
	struct kiocb kiocb;

	/* There is no giving up on a read() from a disk or a server. */
	if (mapping->a_ops->read_folio || !file->file->f_op->read_iter ||
	    (file->reader->outside && !in_memory))
		return -EFAULT;

	init_sync_kiocb(&kiocb, file->file);
	kiocb.ki_pos = pos;
	/* With DAX it takes the inode's lock, which a writer can hold for ever. */
	kiocb.ki_flags |= IOCB_NOWAIT;
	iov_iter_kvec(&iter, ITER_DEST, &vec, 1, len);
	return file->file->f_op->read_iter(&kiocb, &iter) == len ? 0 : -EFAULT;
}

static noinline int read_elsewhere(struct unwind_file *file, void *dst, u64 pos, size_t len)
{
	u64 size = file_size(file);
	struct folio *folio;
	size_t offset, part;
	int err;

	if (pos > size || len > size - pos)
		return -EINVAL;

	if (file->image) {
		memcpy(dst, file->image + array_index_nospec(pos, size), len);
		return 0;
	}

	for (; len; dst += part, pos += part, len -= part) {
		err = find_folio(file, pos, len);
		if (err)
			return err == -ENOENT ? read_uncached(file, dst, pos, len) : err;

		folio = file->folio;
		offset = offset_in_folio(folio, pos);
		part = min(len, folio_size(folio) - offset);
		memcpy(dst, file->window + offset, part);
	}
	return 0;
}

/* Returns -EINVAL for bytes past the end of the file. */
int unwind_file_read(struct unwind_file *file, void *dst, u64 pos, size_t len)
{
	u64 offset = pos - file->window_pos;

	if (unwind_charge_work(file->reader, len))
		return -E2BIG;
	/* The last half of a binary search is within one page. */
	if (offset >= file->window_size || len > file->window_size - offset)
		return read_elsewhere(file, dst, pos, len);
	memcpy(dst, file->window + array_index_nospec(offset, file->window_size), len);
	return 0;
}

/*
 * Reads code that is all within @mapping.  A file's comes from the file, where it has
 * no breakpoints in it, and where reading it maps nothing into the process.
 * What is past the end of the file is left as it was in @dst.
 */
int unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			void *dst, unsigned long addr, size_t len)
{
	u64 size, pos = unwind_mapping_pos(mapping, addr);
	struct unwind_file file;
	int err;

	if (!mapping->file && !mapping->image)
		return reader->read(reader, dst, addr, len, UNWIND_MEMORY_STACK);

	unwind_file_init(&file, reader, mapping);
	size = file_size(&file);
	err = unwind_file_read(&file, dst, pos, pos < size ? min_t(u64, len, size - pos) : len);
	unwind_file_done(&file);
	return err;
}
