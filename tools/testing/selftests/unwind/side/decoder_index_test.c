// SPDX-License-Identifier: GPL-2.0
/* The decoder's index, which shortens the search for a function in a large side table. */
#include "../../kselftest_harness.h"
#include "../registered/decoder_extensions.h"

/* How many entries the index has room for. */
static unsigned int nr_marks;

static int open_indexed(struct sframe_table *table)
{
	static s64 marks[1024];
	int err = open_extended(table);

	if (err)
		return err;
	err = sframe_index(table, marks, nr_marks);
	/* Count only the reads of the search. */
	input.reads = 0;
	return err;
}

TEST_F(format, every_size_of_index)
{
	for (nr_marks = 1; nr_marks < 22; nr_marks++)
		search_many_functions(_metadata, &variant->is);
}

TEST_F(format, index_shortens_the_search)
{
	build_large_table(&variant->is);
	nr_marks = LARGE_TABLE_FUNCS / 16;
	for (int i = 0; i < LARGE_TABLE_FUNCS; i += 127) {
		ASSERT_STREQ(sp_rule(8), rule_at(i));
		ASSERT_LE(input.reads, 5 + 1);
	}
}

TEST_F(format, random_damage_with_an_index)
{
	build_sample(&variant->is);
	nr_marks = 2;
	fuzz(_metadata);
}

int main(int argc, char **argv)
{
	open_table = open_indexed;
	return test_harness_run(argc, argv);
}
