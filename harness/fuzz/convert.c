// SPDX-License-Identifier: GPL-2.0
/* perf's converter, and its readers of tables.  An input is an ELF file. */
#include <errno.h>
#include <linux/unwind_side.h>
#include <sanitizer/lsan_interface.h>

#include "fuzz.h"
#include "util/debug.h"
#include "util/sframe/convert/table-file.h"
#include "util/sframe/inspect/decode.h"
#include "util/sframe/sframe.h"

/* libelf 0.188 loses the sections that it has read once libdw has it read the whole file. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libelf.so";
}

static void take_rule(u64 function, u64 start, u64 end, u8 repeat, const struct unwind_rule *rule,
		      void *data)
{
}

static int decode(const struct sframe_arch *arch, const struct sframe_bytes *table)
{
	struct sframe_view view;

	if (!table->size)
		return 0;
	return sframe_view__open(&view, arch, table->data, table->size, 0) ?:
	       sframe_view__visit_rules(&view, take_rule, NULL);
}

static void fail_on_wrong_rules(const struct sframe_tables *whole, const struct sframe_tables *part,
				u64 start, u64 *in_whole, u64 *in_part)
{
	struct sframe_view whole_view, part_view;
	struct unwind_rule expected, got;

	REQUIRE(!sframe_view__open(&whole_view, whole->arch, whole->main.data, whole->main.size,
				   0));
	REQUIRE(!sframe_view__open(&part_view, part->arch, part->main.data, part->main.size, 0));
	for (u64 pos = start; pos < start + UNWIND_SIDE_PART_SIZE; pos += 7) {
		bool has_rule = !sframe_find_rule(&whole_view.table, pos, &expected);

		*in_whole += has_rule;
		if (sframe_find_rule(&part_view.table, pos, &got))
			continue;
		++*in_part;
		REQUIRE(has_rule && !memcmp(&expected, &got, sizeof(got)));
	}
}

/*
 * With $REAL_FILES, the inputs come from toolchains.  The parts of such a file must have nearly
 * all the rules of its @whole table, and no other.
 */
static void convert_parts(int fd, size_t size, const struct sframe_tables *whole)
{
	u64 in_whole = 0, in_parts = 0;
	struct sframe_source source;
	bool usable;

	usable = !sframe_source__open_for_parts(&source, fd) &&
		 source.sections[ORIGIN_EH_FRAME].cfi;
	for (u64 pos = 0; usable && pos < size; pos += UNWIND_SIDE_PART_SIZE) {
		struct sframe_tables part = {};

		if (!sframe_source__convert_part(&source, pos, UNWIND_SIDE_PART_SIZE, &part))
			REQUIRE(!decode(part.arch, &part.main) && !decode(part.arch, &part.rbx));
		if (getenv("REAL_FILES"))
			fail_on_wrong_rules(whole, &part, pos, &in_whole, &in_parts);
		sframe_tables__exit(&part);
	}
	if (getenv("REAL_FILES"))
		REQUIRE(sframe_source__has_parts(&source) && in_whole &&
			in_parts >= in_whole * 0.95);
	sframe_source__close(&source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *nowhere;
	struct sframe_tables tables = {};
	struct sframe_source source;
	struct sframe_digests digests;
	int fd = file_of(data, size);

	quiet = true;
	nowhere = nowhere ?: fopen("/dev/null", "w");

	/* Whatever the file says, a table that we write is one that the kernel takes. */
	if (!sframe_source__open(&source, fd, "input") && !sframe_source__convert(&source, &tables))
		REQUIRE(!decode(tables.arch, &tables.main) && !decode(tables.arch, &tables.rbx));
	sframe_source__close(&source);
	convert_parts(fd, size, &tables);
	sframe_tables__exit(&tables);

	sframe__check_file(fd, "input", true, nowhere);
	sframe__dump_file(fd, "input", true, nowhere);

	/* Anything else would be converted, and go into the user's cache. */
	if (sframe_tables__read(&tables, &digests, fd) != -ENOEXEC)
		sframe__dump_file(fd, "input", false, nowhere);
	sframe_tables__exit(&tables);
	return 0;
}
