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

/* On every architecture, an entry of the PLT starts at these offsets. */
#define PLT_HEADER	32
#define PLT_STRIDE	32

/* At how many of the positions that were tried the whole table has a rule, and the parts */
struct coverage {
	u64	whole;
	u64	parts;
};

static bool find_rule(const struct sframe_arch *arch, const struct sframe_bytes *table, u64 pos,
		      struct unwind_rule *rule)
{
	struct sframe_view view;

	if (!table->size)
		return false;
	REQUIRE(!sframe_view__open(&view, arch, table->data, table->size, 0));
	return !sframe_find_rule(&view.table, pos, rule);
}

static void compare_rules(const struct sframe_arch *arch, const struct sframe_bytes *whole,
			  const struct sframe_bytes *part, u64 pos, struct coverage *coverage)
{
	struct unwind_rule expected, got;
	bool has_rule = find_rule(arch, whole, pos, &expected);

	coverage->whole += has_rule;
	if (!whole->size || !find_rule(arch, part, pos, &got))
		return;
	coverage->parts++;
	REQUIRE(has_rule && !memcmp(&expected, &got, sizeof(got)));
}

/*
 * With $REAL_FILES, the inputs come from toolchains.  The parts of such a file must have nearly
 * all the rules of its @whole table, and no other.
 */
static void convert_parts(int fd, size_t size, const struct sframe_tables *whole)
{
	struct coverage main = {}, rbx = {}, init = {}, plt = {};
	bool usable, real = getenv("REAL_FILES");
	struct sframe_source source;
	GElf_Shdr init_shdr = {};

	usable = !sframe_source__open_for_parts(&source, fd) &&
		 (source.sections[ORIGIN_EH_FRAME].cfi || source.go_text.size);
	if (usable && !sframe_section(source.elf, ".init", &init_shdr))
		init_shdr.sh_offset = UINT64_MAX;
	for (u64 pos = 0; usable && pos < size; pos += UNWIND_SIDE_PART_SIZE) {
		struct sframe_tables part = {};

		if (!sframe_source__convert_part(&source, pos, UNWIND_SIDE_PART_SIZE, &part))
			REQUIRE(!decode(part.arch, &part.main) && !decode(part.arch, &part.rbx));
		for (u64 at = pos; real && at < pos + UNWIND_SIDE_PART_SIZE; at += 7) {
			compare_rules(source.arch, &whole->main, &part.main, at, &main);
			compare_rules(source.arch, &whole->rbx, &part.rbx, at, &rbx);
		}
		for (u64 at = source.plt.pos + PLT_HEADER;
		     real && at < source.plt.pos + source.plt.size; at += PLT_STRIDE) {
			if (at - pos < UNWIND_SIDE_PART_SIZE)
				compare_rules(source.arch, &whole->main, &part.main, at, &plt);
		}
		/* _init() stands for the start files, which have no CFI. */
		if (real && init_shdr.sh_offset - pos < UNWIND_SIDE_PART_SIZE)
			compare_rules(source.arch, &whole->main, &part.main, init_shdr.sh_offset,
				      &init);
		sframe_tables__exit(&part);
	}
	if (real)
		REQUIRE(sframe_source__has_parts(&source) && main.whole &&
			main.parts >= main.whole * 0.95 && rbx.parts >= rbx.whole * 0.95 &&
			init.parts == init.whole && plt.parts == plt.whole);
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
