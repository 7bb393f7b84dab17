// SPDX-License-Identifier: GPL-2.0
/*
 * The CFI in a jitdump file; see Documentation/jitdump-specification.txt.
 *
 * A jitdump file does not record when code is freed, but it has a copy of the code.  So a record is
 * used only if the process still has the same bytes at that address.  Equal bytes imply equal
 * unwind rules but not the same function name, so names are left to perf inject --jit.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "../memory.h"
#include "sources.h"
#include "util/jitdump.h"

#define MAX_FUNCTIONS	(1 << 20)
/*
 * The most records that are read for one request, so that it is answered in time even if the file
 * is huge.  The next request continues from there.
 */
#define MAX_RECORDS_AT_ONCE	(1 << 16)

/* Code that has CFI.  @copy and @cfi are offsets in the file. */
struct function {
	struct gen_range	code;
	u64			copy;
	u64			cfi;
	u64			cfi_size;
};

static int dump_fd = -1;
static u64 next_record;
static struct sframe_bytes functions;

/*
 * Opens @path if it is a regular file with the number @inode.  It is checked through O_PATH first,
 * because opening a device or a FIFO can have side effects.
 */
static int open_mapped(const char *path, u64 inode)
{
	int fd = -1, handle = open(path, O_PATH | O_NOFOLLOW);
	char link[32];
	struct stat st;

	scnprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (!fstat(handle, &st) && S_ISREG(st.st_mode) && st.st_ino == inode)
		fd = open(link, O_RDONLY | O_NONBLOCK);
	close(handle);
	return fd;
}

static bool read_at(u64 offset, void *buf, size_t size)
{
	return pread(dump_fd, buf, size, offset) == (ssize_t)size;
}

/* Returns whether the process has a jitdump file mapped.  Call this outside the sandbox. */
bool gen_jitdump__open(int pid)
{
	char *line = NULL, path[PATH_MAX + 32];
	size_t size = 0;
	FILE *maps;
	u64 inode;
	int name;

	scnprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "r");
	while (maps && dump_fd < 0 && getline(&line, &size, maps) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (fnmatch("*/jit-[0-9]*.dump", line, 0) ||
		    sscanf(line, "%*s %*s %*s %*s %" SCNu64 " %n", &inode, &name) != 1)
			continue;
		/*
		 * For a process in a container, the path is relative to the process's root.  For
		 * one that is only in a chroot, it is relative to perf's root.  Try both.
		 */
		scnprintf(path, sizeof(path), "/proc/%d/root%s", pid, line + name);
		dump_fd = open_mapped(path, inode);
		if (dump_fd < 0)
			dump_fd = open_mapped(line + name, inode);
	}
	free(line);
	if (maps)
		fclose(maps);
	return dump_fd >= 0;
}

/*
 * Processes one jitdump record, which is at @offset in the file.  The CFI in a
 * JIT_CODE_UNWINDING_INFO record belongs to the next JIT_CODE_LOAD record.
 */
static void add_record(const union jr_entry *record, u64 offset)
{
	static struct function pending;
	u64 size = record->prefix.total_size;

	if (record->prefix.id == JIT_CODE_UNWINDING_INFO && size >= sizeof(record->unwinding) &&
	    record->unwinding.unwinding_size <= size - sizeof(record->unwinding) &&
	    record->unwinding.eh_frame_hdr_size <= record->unwinding.unwinding_size) {
		pending.cfi = offset + sizeof(record->unwinding);
		pending.cfi_size = record->unwinding.unwinding_size -
				   record->unwinding.eh_frame_hdr_size;
	} else if (record->prefix.id == JIT_CODE_LOAD) {
		pending.code.start = record->load.code_addr;
		pending.code.end = record->load.code_addr + record->load.code_size;
		pending.copy = offset + size - record->load.code_size;
		if (pending.cfi_size && record->load.code_size < size &&
		    functions.size < MAX_FUNCTIONS * sizeof(pending))
			sframe_bytes__put(&functions, &pending, sizeof(pending));
		pending.cfi_size = 0;
	}
}

static void read_new_records(void)
{
	u64 end = lseek(dump_fd, 0, SEEK_END);
	struct jitheader header;

	if (!next_record && read_at(0, &header, sizeof(header)) && header.magic == JITHEADER_MAGIC)
		next_record = header.total_size;
	for (int i = 0; next_record && i < MAX_RECORDS_AT_ONCE; i++) {
		union jr_entry record = {};

		if (pread(dump_fd, &record, sizeof(record), next_record) <= 0 ||
		    record.prefix.total_size < sizeof(record.prefix) ||
		    next_record + record.prefix.total_size > end)
			break;
		add_record(&record, next_record);
		next_record += record.prefix.total_size;
	}
}

static bool is_still_there(const struct function *function)
{
	struct gen_code code;
	u8 *copy = NULL;
	bool same;

	if (gen_code__read(&code, function->code.start, function->code.end))
		copy = malloc(code.size);
	same = copy && read_at(function->copy, copy, code.size) &&
	       !memcmp(copy, code.bytes, code.size);
	free(copy);
	gen_code__exit(&code);
	return same;
}

/*
 * Sets @cfi to the CFI that the jitdump file has for the code at @addr.  Returns true on success.
 */
bool gen_jitdump__find(u64 addr, struct gen_cfi *cfi)
{
	const struct function *function;

	if (dump_fd < 0)
		return false;
	read_new_records();
	for (size_t i = functions.size / sizeof(*function); i--;) {
		function = (struct function *)functions.data + i;
		if (!gen_range__has(function->code, addr))
			continue;
		/* The CFI is written as if it followed the code, padded to 8 bytes. */
		addr = function->code.start;
		addr += round_up(function->code.end - addr, 8);
		return is_still_there(function) && gen_cfi__alloc(cfi, addr, function->cfi_size) &&
		       read_at(function->cfi, cfi->bytes, cfi->size);
	}
	return false;
}
