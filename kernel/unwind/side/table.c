// SPDX-License-Identifier: GPL-2.0
/* The kernel's copy of the table that a supplier has given for one file. */
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../abi.h"
#include "side.h"
#include "table.h"

/* The largest table that is accepted: about a hundred times the size of the one for libLLVM */
#define MAX_TABLE_SIZE	SZ_1G
/*
 * The table is pageable, but has an index that stays in memory.  The index has an entry for
 * this many bytes of table, which is about 16 functions.  A search in the table of GCC's cc1
 * then touches two pages instead of ten.
 */
#define BYTES_PER_INDEX_ENTRY	1024
#define MAX_INDEX_LEN	8000

/* Writes to the page cache directly, because kernel_write() is subject to RLIMIT_FSIZE. */
static int copy_to_file(struct file *file, u64 pos, const void __user *src, size_t len)
{
	void *bounce __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
	struct folio *folio;
	size_t part;

	if (!bounce)
		return -ENOMEM;

	for (; len; pos += part, src += part, len -= part) {
		part = min_t(size_t, len, PAGE_SIZE - offset_in_page(pos));
		if (fatal_signal_pending(current))
			return -EINTR;
		if (copy_from_user(bounce, src, part))
			return -EFAULT;

		folio = shmem_read_folio(file->f_mapping, pos >> PAGE_SHIFT);
		if (IS_ERR(folio))
			return PTR_ERR(folio);
		folio_lock(folio);
		memcpy_to_folio(folio, offset_in_folio(folio, pos), bounce, part);
		folio_mark_dirty(folio);
		folio_unlock(folio);
		folio_put(folio);
		cond_resched();
	}
	return 0;
}

static bool is_valid(const struct unwind_side_answer *answer)
{
	if (!answer->extra_size)
		return !answer->extra_reg;
	return answer->table_size && answer->extra_reg < UNWIND_NO_REG &&
	       answer->extra_reg != UNWIND_SP && answer->extra_reg != UNWIND_FP &&
	       answer->extra_reg != UNWIND_LINK;
}

static int read_main(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct unwind_side *side = container_of(table, struct unwind_side, main);

	return unwind_file_read(&side->source, dst, offset, len);
}

static int read_extra(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct unwind_side *side = container_of(table, struct unwind_side, extra);

	return unwind_file_read(&side->source, dst, side->table->main.size + offset, len);
}

/*
 * Parses the headers of the main and the extra table, and builds the index, so that each walk
 * need not do so.  Returns -EINVAL if the decoder does not accept a header.
 */
static int open_both(struct side_table *table, u32 index_len)
{
	struct unwind_reader reader;
	struct unwind_side side = {
		.table = table,
		.source = { .reader = &reader, .file = table->file },
		.main = table->main,
		.extra = table->extra,
	};
	int err;

	unwind_reader_init(&reader, UNWIND_MODE_SYSCALL);
	err = sframe_open(&side.main);
	if (!err && side.extra.size)
		err = sframe_open(&side.extra);
	/* The index only speeds up searches, so a failure to build it is ignored. */
	if (!err && index_len)
		sframe_index(&side.main, table->index, index_len);
	unwind_file_done(&side.source);

	table->main = side.main;
	table->extra = side.extra;
	return err == -ENOENT ? -EINVAL : err;
}

static int fill(struct side_table *table, const struct unwind_side_answer *answer)
{
	u64 size = answer->table_size, more = answer->extra_size;
	struct file *file = shmem_kernel_file_setup("sframe", size + more, EMPTY_VMA_FLAGS);

	if (IS_ERR(file))
		return PTR_ERR(file);
	table->file = file;
	table->main = (struct sframe_table) {
		.read = read_main, .size = size, .abi = &unwind_abi, .extended = true,
	};
	table->extra = (struct sframe_table) {
		.read = read_extra, .size = more, .abi = &unwind_abi, .extended = true,
	};
	table->extra_reg = answer->extra_reg;

	return copy_to_file(file, 0, u64_to_user_ptr(answer->table), size) ?:
	       copy_to_file(file, size, u64_to_user_ptr(answer->extra), more);
}

/**
 * side_table_create - copy a table from the supplier's memory
 * @answer: The kernel's copy of the argument of UNWIND_SIDE_IOC_ANSWER.
 *
 * The copy is in a shmem file that user space cannot reach.  It is pageable, and is charged
 * to current.
 *
 * Context: System call.
 * Return: The table with one reference, NULL if @answer has no table, or an error pointer.
 */
struct side_table *side_table_create(const struct unwind_side_answer *answer)
{
	struct side_table *table;
	u32 index_len;
	int err;

	if (!is_valid(answer))
		return ERR_PTR(-EINVAL);
	if (answer->table_size > MAX_TABLE_SIZE || answer->extra_size > MAX_TABLE_SIZE)
		return ERR_PTR(-E2BIG);
	if (!answer->table_size)
		return NULL;

	index_len = min_t(u32, answer->table_size / BYTES_PER_INDEX_ENTRY, MAX_INDEX_LEN);
	table = kvzalloc(struct_size(table, index, index_len), GFP_KERNEL_ACCOUNT);
	if (!table)
		return ERR_PTR(-ENOMEM);
	refcount_set(&table->users, 1);

	err = fill(table, answer) ?: open_both(table, index_len);
	if (err) {
		/*
		 * No RCU delay here, or rejected tables could pile up faster than they are freed.
		 */
		if (table->file)
			fput(table->file);
		kvfree(table);
		return ERR_PTR(err);
	}
	return table;
}

/* Drops a reference to @table, which may be NULL.  Does not sleep, but is not safe in an NMI. */
void side_table_put(struct side_table *table)
{
	if (!table || !refcount_dec_and_test(&table->users))
		return;
	fput(table->file);
	kvfree_rcu(table, rcu);
}
