// SPDX-License-Identifier: GPL-2.0
/* Which table counts when a file has both a side table and its own, registered or not. */
#include <elf.h>
#include <link.h>
#include <sys/prctl.h>

#include "../../kselftest_harness.h"
#include "../builder.h"
#include "side.h"

#define IOCTL(request, arg) \
	supplier_ioctl(self->supplier, UNWIND_SIDE_IOC_##request, (long)(arg))

FIXTURE(table) {
	/* This supplier is attached to the test, and so to its subjects. */
	int supplier;
};

FIXTURE_SETUP(table)
{
	ASSERT_EQ(0, side_setup());
	self->supplier = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_EQ(0, IOCTL(ATTACH, getpid()));
}

FIXTURE_TEARDOWN(table)
{
	close(self->supplier);
}

static __frame int sample_here(struct recorder *rec, struct stack *stack)
{
	return take_stack(rec, stack) ?: stack->nr;
}

/* Registers the table of the first object, which is the program.  Returns 1 on success. */
static int register_own_table(struct dl_phdr_info *info, size_t size, void *unused)
{
	const Elf64_Phdr *text = NULL, *table = NULL;
	unsigned long base = info->dlpi_addr;

	for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
		if (p->p_type == PT_LOAD && p->p_flags & PF_X)
			text = p;
		if (p->p_type == PT_GNU_SFRAME)
			table = p;
	}
	if (!text || !table)
		return -1;
	return prctl(PR_ADD_SFRAME, base + table->p_vaddr, base + table->p_vaddr + table->p_memsz,
		     base + text->p_vaddr, base + text->p_vaddr + text->p_memsz) ?: 1;
}

/* The file here is this program, which has a table of its own. */
TEST_F(table, overrides_the_files_own_except_in_holes)
{
	struct sf_func all = { 0, 1 << 30, SF_ROWS(SF_OUTERMOST(0)) }, elsewhere = all;
	static const struct sf_format format = { .version = 3 };
	static struct recorder rec;
	static struct stack stack;
	char table[256];
	struct unwind_side_answer answer = { .table = (long)table };

	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	answer.claim = claim(self->supplier, "/proc/self/exe");
	answer.table_size = sf_build(table, sizeof(table), &format, &all, 1);
	ASSERT_EQ(0, IOCTL(ANSWER, &answer));
	EXPECT_EQ(1, sample_here(&rec, &stack));
	EXPECT_EQ(UNWIND_USER_END_OUTERMOST, stack.status);
	/* The side table still wins when a loader has registered the file's own table. */
	ASSERT_EQ(1, dl_iterate_phdr(register_own_table, NULL));
	EXPECT_EQ(1, sample_here(&rec, &stack));

	close(self->supplier);
	self->supplier = supplier_new(UNWIND_SIDE_ALL);
	elsewhere.start = 1 << 30;
	answer.claim = claim(self->supplier, "/proc/self/exe");
	answer.table_size = sf_build(table, sizeof(table), &format, &elsewhere, 1);
	ASSERT_EQ(0, IOCTL(ANSWER, &answer));
	EXPECT_LT(3, sample_here(&rec, &stack));
}

TEST_HARNESS_MAIN
