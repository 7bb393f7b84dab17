// SPDX-License-Identifier: GPL-2.0
/* The kernel's copy of what a supplier has given for one file. */
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "side.h"

/* A hundred times the table of libLLVM. */
#define MAX_TABLE_SIZE	SZ_1G
/*
 * An index that stays in memory has a mark for so many bytes of table, which is some
 * 16 functions.  A search in cc1's table then visits two pages, not ten.
 */
#define BYTES_PER_MARK	1024
#define MAX_MARKS	8000

/* Not kernel_write(), to which RLIMIT_FSIZE applies. */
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
	       answer->extra_reg != abi.sp && answer->extra_reg != abi.fp &&
	       answer->extra_reg != abi.link;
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

/* Does once what each walk would have to.  -EINVAL if a header is one that none could use. */
static int open_both(struct side_table *table, u32 nr_marks)
{
	struct unwind_reader reader;
	struct unwind_side side = {
		.table = table,
		.source = { .reader = &reader, .file = table->file },
		.main = table->main,
		.extra = table->extra,
	};
	int err;

	unwind_reader_init_current(&reader, true);
	err = sframe_open(&side.main);
	if (!err && side.extra.size)
		err = sframe_open(&side.extra);
	/* It can do without, as when most of it is in swap already. */
	if (!err && nr_marks)
		sframe_index(&side.main, table->marks, nr_marks);
	unwind_file_done(&side.source);

	table->main = side.main;
	table->extra = side.extra;
	return err == -ENOENT ? -EINVAL : err;
}

static int fill(struct side_table *table, const struct unwind_side_answer *answer)
{
	u64 size = answer->table_size, more = answer->extra_size;
	struct file *file = shmem_kernel_file_setup("sframe", size + more, 0);

	if (IS_ERR(file))
		return PTR_ERR(file);
	table->file = file;
	table->main = (struct sframe_table) { read_main, size, &abi, .extended = true };
	table->extra = (struct sframe_table) { read_extra, more, &abi, .extended = true };
	table->extra_reg = answer->extra_reg;

	return copy_to_file(file, 0, u64_to_user_ptr(answer->table), size) ?:
	       copy_to_file(file, size, u64_to_user_ptr(answer->extra), more);
}

/*
 * Copies the supplier's bytes to shared memory that nobody else can reach.  It is
 * pageable, and charged to current.  Returns NULL for an answer that has no table.
 */
struct side_table *side_table_create(const struct unwind_side_answer *answer)
{
	struct side_table *table;
	u32 nr_marks;
	int err;

	if (!is_valid(answer))
		return ERR_PTR(-EINVAL);
	if (answer->table_size > MAX_TABLE_SIZE || answer->extra_size > MAX_TABLE_SIZE)
		return ERR_PTR(-E2BIG);
	if (!answer->table_size)
		return NULL;

	nr_marks = min_t(u32, answer->table_size / BYTES_PER_MARK, MAX_MARKS);
	table = kvzalloc(struct_size(table, marks, nr_marks), GFP_KERNEL_ACCOUNT);
	if (!table)
		return ERR_PTR(-ENOMEM);
	refcount_set(&table->users, 1);

	err = fill(table, answer) ?: open_both(table, nr_marks);
	if (err) {
		/* Not by RCU, or bad answers could pile up faster than they are freed. */
		if (table->file)
			fput(table->file);
		kvfree(table);
		return ERR_PTR(err);
	}
	return table;
}

/* Never sleeps.  @table may be NULL. */
void side_table_put(struct side_table *table)
{
	if (!table || !refcount_dec_and_test(&table->users))
		return;
	fput(table->file);
	kvfree_rcu(table, rcu);
}
