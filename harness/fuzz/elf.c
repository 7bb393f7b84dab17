// SPDX-License-Identifier: GPL-2.0
/* The kernel's search for a file's own table, and its decoder.  An input is the file. */
#include "fuzz.h"
#include "tables/elf.h"

void unwind_file_init(struct unwind_file *file, struct unwind_reader *reader,
		      const struct unwind_mapping *mapping)
{
	*file = (struct unwind_file) {
		.reader = reader, .image = mapping->image, .image_size = mapping->image_size,
	};
}

int unwind_file_read(struct unwind_file *file, void *dst, u64 pos, size_t len)
{
	if (unwind_charge_work(file->reader, len))
		return -E2BIG;
	if (pos > file->image_size || len > file->image_size - pos)
		return -EINVAL;
	memcpy(dst, file->image + pos, len);
	return 0;
}

void unwind_file_done(struct unwind_file *file)
{
}

void unwind_cache_invalidate_all(void)
{
}

/* The walk indexes its registers with these. */
static void check_rule(const struct unwind_rule *rule)
{
	if (rule->flags & UNWIND_RULE_OUTERMOST)
		return;
	REQUIRE(rule->cfa.base < UNWIND_NR_REGS);
	REQUIRE(!(rule->flags & UNWIND_RULE_INDEXED) || rule->cfa_index < UNWIND_NR_REGS);
	REQUIRE(rule->ra.base < UNWIND_NR_REGS || rule->ra.base == UNWIND_BASE_CFA);
	REQUIRE(rule->nr_saved <= UNWIND_RULE_MAX_SAVED);
	for (int i = 0; i < rule->nr_saved; i++) {
		REQUIRE(rule->saved_reg[i] < UNWIND_NR_REGS);
		REQUIRE(rule->saved[i].base < UNWIND_NR_REGS ||
			rule->saved[i].base == UNWIND_BASE_CFA);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct unwind_mapping mapping = { .image = data, .image_size = size };
	struct unwind_reader reader = { .work_left = SZ_1M };
	struct unwind_lookup lookup = { .reader = &reader, .mapping = &mapping };
	struct unwind_elf elf;

	unwind_elf_init(&elf, &reader, &mapping);
	/* A mapping can go on past the end of its file. */
	for (; lookup.addr < 2 * size; lookup.addr += 1 + size / 64) {
		int err = unwind_elf_find_rule(&elf, &lookup);

		REQUIRE(!err || err == -ENOENT || err == -EINVAL || err == -E2BIG);
		if (!err)
			check_rule(&lookup.rule);
	}
	return 0;
}
