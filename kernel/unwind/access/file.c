// SPDX-License-Identifier: GPL-2.0
/*
 * Reading a mapped file for a walk, from the page cache if at all possible.  That maps
 * nothing into the traced process, and works for the parts of a file that it has not mapped.
 */
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>
#include <linux/swap.h>
#include <linux/timekeeping.h>
#include <linux/uio.h>

#include "file.h"
#include "readahead.h"
#include "wait.h"

/* &unwind_reader_ops.get_folio for a walk in task context */
struct folio *unwind_get_folio(struct unwind_reader *reader, struct address_space *pages,
			       unsigned long index)
{
	struct folio *folio = filemap_get_folio(pages, index);

	return IS_ERR(folio) ? NULL : folio;
}

void unwind_put_folio(struct unwind_reader *reader, struct folio *folio)
{
	folio_put(folio);
}

/* Prepares to read the file of @mapping, which must outlive the use of @file. */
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

/* Ends a run of reads by releasing its folio.  Another run may follow. */
void unwind_file_done(struct unwind_file *file)
{
	if (file->folio)
		file->reader->ops->put_folio(file->reader, file->folio);
	file->folio = NULL;
	file->window_size = 0;
}

static u64 file_size(const struct unwind_file *file)
{
	if (file->image)
		return file->image_size;
	return i_size_read(file->file->f_mapping->host);
}

/* Moves the window to the folio at @pos.  Returns false if the page cache lacks that folio. */
static bool use_cached_folio(struct unwind_file *file, u64 pos)
{
	struct unwind_reader *reader = file->reader;
	struct folio *folio = file->folio;

	if (folio && pos - folio_pos(folio) < folio_size(folio))
		return true;
	unwind_file_done(file);

	folio = reader->ops->get_folio(reader, file->file->f_mapping, pos >> PAGE_SHIFT);
	if (!folio)
		return false;
	/* tmpfs keeps a page whose memory has failed, and reading from that page is fatal. */
	if (!folio_test_uptodate(folio) || folio_contain_hwpoisoned_page(folio)) {
		reader->ops->put_folio(reader, folio);
		return false;
	}
	/* Only walks read a table, so without this, reclaim would consider its pages unused. */
	if (unwind_may_sleep(reader))
		folio_mark_accessed(folio);
	file->folio = folio;
	file->window = folio_address(folio);
	file->window_pos = folio_pos(folio);
	file->window_size = clamp_t(loff_t, file_size(file) - file->window_pos, 0,
				    folio_size(folio));
	return true;
}

static int poll_folio(struct unwind_reader *reader, struct folio *folio)
{
	u64 since = ktime_get_ns();

	while (folio_test_locked(folio)) {
		if (unwind_poll(reader, since))
			return -EFAULT;
	}
	return 0;
}

static int wait_for_folio(const struct unwind_file *file, struct folio *folio)
{
	if (!unwind_may_block_on(file->reader, file->file))
		return poll_folio(file->reader, folio);
	return folio_wait_locked_killable(folio);
}

static int start_read(const struct unwind_file *file, u64 pos, size_t len)
{
	if (!unwind_may_block_on(file->reader, file->file))
		return unwind_worker_read(file->reader, file->file, pos, len);
	unwind_start_read(file->file, pos, len);
	return 0;
}

/*
 * Reads ahead, and waits for the folio at @pos.  Unlike read(), this can be killed,
 * and leaves no trace in atime or inotify.  Returns 0 if the caller should look in the page
 * cache again, and -ENOENT if readahead does not work for this file.
 */
static int read_into_cache(struct unwind_file *file, u64 pos, size_t len)
{
	int err = start_read(file, pos, len);
	struct folio *folio;

	if (err)
		return err;
	folio = filemap_get_folio(file->file->f_mapping, pos >> PAGE_SHIFT);
	if (IS_ERR(folio))
		return -ENOENT;

	if (wait_for_folio(file, folio) || folio_contain_hwpoisoned_page(folio))
		err = -EFAULT;
	else if (!folio_test_uptodate(folio) && READ_ONCE(folio->mapping))
		err = -ENOENT;
	folio_put(folio);
	return err;
}

/* Moves the window to @pos.  Returns -ENOENT if only read() can get at those bytes. */
static int find_folio(struct unwind_file *file, u64 pos, size_t len)
{
	int err = 0;

	/* A DAX file has no page cache. */
	if (IS_DAX(file->file->f_mapping->host))
		return unwind_may_sleep(file->reader) ? -ENOENT : -EFAULT;

	while (!err && !use_cached_folio(file, pos))
		err = unwind_charge_wait(file->reader) ?: read_into_cache(file, pos, len);
	if (err && file->reader->mode == UNWIND_MODE_PREFETCH)
		unwind_worker_prefetch(file->file, pos, len);
	return err;
}

/* Reads bytes that never enter the page cache, as with DAX or in a hole of a tmpfs file. */
static int read_uncached(struct unwind_file *file, void *dst, loff_t pos, size_t len)
{
	const struct address_space *mapping = file->file->f_mapping;
	struct kvec vec = { dst, len };
	struct iov_iter iter;
	struct kiocb kiocb;

	/* A read() from a disk or a server could block, and the walk could not time it out. */
	if (mapping->a_ops->read_folio || !file->file->f_op->read_iter)
		return -EFAULT;
	/* A remote walk must not hang the tracer, so it reads only tmpfs or local DAX files. */
	if (unwind_is_remote(file->reader) && !shmem_file(file->file) &&
	    !(IS_DAX(mapping->host) && mapping->host->i_sb->s_bdev))
		return -EFAULT;

	init_sync_kiocb(&kiocb, file->file);
	kiocb.ki_pos = pos;
	/* A read from a DAX file takes the inode's lock, which a writer can hold for ever. */
	kiocb.ki_flags |= IOCB_NOWAIT;
	iov_iter_kvec(&iter, ITER_DEST, &vec, 1, len);
	return file->file->f_op->read_iter(&kiocb, &iter) == len ? 0 : -EFAULT;
}

static noinline int read_outside_window(struct unwind_file *file, void *dst, u64 pos, size_t len)
{
	u64 size = file_size(file);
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

		offset = offset_in_folio(file->folio, pos);
		part = min(len, folio_size(file->folio) - offset);
		memcpy(dst, file->window + offset, part);
	}
	return 0;
}

/**
 * unwind_file_read - copy bytes from a file, and charge them to the walk's budget
 * @file: Holds a folio afterwards, until unwind_file_done().
 * @dst: Takes the bytes.
 * @pos: Where they are in the file.
 * @len: How many there are.
 *
 * Context: That of @file->reader.
 * Return: 0, -EINVAL for bytes past the end of the file, -EFAULT or -E2BIG.
 */
int unwind_file_read(struct unwind_file *file, void *dst, u64 pos, size_t len)
{
	u64 offset = pos - file->window_pos;
	const void *src;

	if (unwind_charge_work(file->reader, len))
		return -E2BIG;
	/* The last reads of a binary search are in one page, and so within @file->window. */
	if (offset >= file->window_size || len > file->window_size - offset)
		return read_outside_window(file, dst, pos, len);
	src = file->window + array_index_nospec(offset, file->window_size);
	/* A binary search reads single words, and memcpy() of a constant size is inlined. */
	if (len == sizeof(u32))
		memcpy(dst, src, sizeof(u32));
	else if (len == sizeof(u64))
		memcpy(dst, src, sizeof(u64));
	else
		memcpy(dst, src, len);
	return 0;
}

/*
 * Reads code that lies within @mapping.  The code of a file comes from the page cache, where
 * it has no breakpoints in it.  Bytes past the end of the file are left as they are in @dst.
 */
int unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			void *dst, unsigned long addr, size_t len)
{
	u64 size, pos = unwind_mapping_pos(mapping, addr);
	struct unwind_file file;
	int err;

	if (!unwind_mapping_has_contents(mapping))
		return reader->ops->read(reader, dst, addr, len, UNWIND_MEMORY_STACK);

	unwind_file_init(&file, reader, mapping);
	size = file_size(&file);
	err = unwind_file_read(&file, dst, pos, pos < size ? min_t(u64, len, size - pos) : len);
	unwind_file_done(&file);
	return err;
}

/* Sets as much of @mapping as unwind_read_mapped_table() needs.  @vma is locked. */
void unwind_get_table_mapping(struct vm_area_struct *vma, struct unwind_mapping *mapping)
{
	mapping->start = vma->vm_start;
	mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	mapping->file = get_file(vma->vm_file);
}

/* Reads a registered table from the file that is mapped there, rather than by a fault. */
int unwind_read_mapped_table(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			     void *dst, unsigned long addr, size_t len)
{
	int err;

	memset(dst, 0, len);
	err = unwind_mapping_read(reader, mapping, dst, addr, len);
	/*
	 * -EINVAL here means that the mapping extends past the end of its file.  Report that as
	 * unreadable, not as a malformed table.
	 */
	return err == -EINVAL ? -EFAULT : err;
}
