// SPDX-License-Identifier: GPL-2.0
/* Reads registered tables from the memory of a process. */
#include <linux/mm_types.h>
#include <linux/sframe.h>

#include "../abi.h"
#include "registered.h"
#include "tree.h"

/* A table in the memory of the process that is being walked. */
struct user_table {
	struct sframe_table	table;
	struct unwind_reader	*reader;
	unsigned long		start;
};

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	struct user_table *user = container_of(table, struct user_table, table);
	struct unwind_reader *reader = user->reader;

	return unwind_charge_work(reader, len) ?:
	       reader->ops->read(reader, dst, user->start + offset, len, UNWIND_MEMORY_TABLE);
}

static int open_table(struct user_table *user, struct unwind_reader *reader, struct span table,
		      bool generated)
{
	*user = (struct user_table) {
		.table = { read_table, table.end - table.start, &unwind_abi, generated },
		.reader = reader,
		.start = table.start,
	};
	return sframe_open(&user->table);
}

/**
 * __unwind_registered_find - find a rule in a registered table
 * @lookup: The address to look up.  Also receives the rule and its flags.  The process must
 *	have registered a table.
 * @generated: If true, search only the tables that the process wrote itself.  If false, search
 *	only those that a loader registered.
 *
 * Context: That of @lookup->reader.
 * Return: As for any table source: see &struct unwind_lookup.
 */
int __unwind_registered_find(struct unwind_lookup *lookup, bool generated)
{
	/* Pairs with insert() in registered.c. */
	struct unwind_registered *set = smp_load_acquire(&lookup->reader->mm->unwind.registered);
	unsigned long addr = lookup->addr;
	struct registration *reg;
	struct user_table user;
	struct span table = {};
	bool cacheable = false;
	int err;

	scoped_guard(rcu) {
		reg = find_text(set, (struct span) { addr, addr + 1 });
		if (!reg || reg->generated != generated)
			return -ENOENT;
		table = table_span(reg);
		cacheable = READ_ONCE(reg->cacheable);
	}
	/* Even "no rule" cannot be cached, since the process may add the rule at any time. */
	if (!cacheable)
		lookup->flags &= ~UNWIND_LOOKUP_CACHEABLE;

	err = open_table(&user, lookup->reader, table, generated) ?:
	      sframe_find_rule(&user.table, addr - table.start, &lookup->rule);
	if (err)
		return err;

	/* A writable table may be half written, or its memory may have been reused. */
	if (!cacheable)
		lookup->flags |= UNWIND_LOOKUP_DOUBTFUL;
	if (!generated)
		unwind_lookup_from_toolchain(lookup, user.table.version);
	return 0;
}

/**
 * unwind_registered_check_table - check the header of a table that current is registering
 * @table: Where the table is in the memory of current.
 *
 * Context: System call.  mmap_lock must not be held.
 * Return: 0, -EINVAL if the decoder does not accept the header, or -EFAULT.
 */
int unwind_registered_check_table(struct span table)
{
	struct unwind_reader reader;
	struct user_table user;
	int err;

	unwind_reader_init(&reader, UNWIND_MODE_SYSCALL);
	err = open_table(&user, &reader, table, false);
	if (!err)
		return 0;
	return err == -ENOENT || err == -EINVAL ? -EINVAL : -EFAULT;
}
