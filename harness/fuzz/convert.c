// SPDX-License-Identifier: GPL-2.0
/* perf's converter, and its readers of tables.  An input is an ELF file. */
#include <errno.h>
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
	sframe_tables__exit(&tables);

	sframe__check_file(fd, "input", true, nowhere);
	sframe__dump_file(fd, "input", true, nowhere);

	/* Anything else would be converted, and go into the user's cache. */
	if (sframe_tables__read(&tables, &digests, fd) != -ENOEXEC)
		sframe__dump_file(fd, "input", false, nowhere);
	sframe_tables__exit(&tables);
	return 0;
}
