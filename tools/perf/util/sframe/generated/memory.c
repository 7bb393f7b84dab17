// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "memory.h"

#define LINE_SIZE	1024
#define NR_LINES	256
/* The most code that is analysed at once */
#define MAX_CODE	(1 << 20)
/* How far before and after an address its function is looked for */
#define REACH		(32 << 10)

/*
 * A cache of the process's memory, since answering a request takes many small reads of a few
 * objects.  A line is valid only if its @valid equals the current epoch.
 */
static struct line {
	u64	addr;
	u64	valid;
	u8	bytes[LINE_SIZE];
} lines[NR_LINES];
static u64 epoch = 1;
static int memory_fd;

/* Reads the memory from @fd, whose offsets are addresses. */
void gen_memory__open(int fd)
{
	memory_fd = fd;
}

/* Invalidates the cache, so that later reads see the current contents of the process's memory. */
void gen_memory__forget(void)
{
	epoch++;
}

static const struct line *get_line(u64 addr)
{
	struct line *line = &lines[addr / LINE_SIZE % NR_LINES];

	addr -= addr % LINE_SIZE;
	if (line->valid == epoch && line->addr == addr)
		return line;
	line->addr = addr;
	line->valid = pread(memory_fd, line->bytes, LINE_SIZE, addr) == LINE_SIZE ? epoch : 0;
	return line->valid ? line : NULL;
}

/* Returns whether all @size bytes could be read. */
bool gen_memory__read(u64 addr, void *buf, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, LINE_SIZE - addr % LINE_SIZE);
		const struct line *line = get_line(addr);

		if (!line)
			return false;
		buf = mempcpy(buf, line->bytes + addr % LINE_SIZE, part);
		addr += part;
		size -= part;
	}
	return true;
}

/* Returns the unsigned number of @size bytes at @addr, or 0. */
u64 gen_memory__number(u64 addr, size_t size)
{
	u64 number = 0;

	return gen_memory__read(addr, &number, min(size, sizeof(number))) ? number : 0;
}

/* Returns @buf, with as much of the string at @addr as can be read and fits. */
const char *gen_memory__string(u64 addr, char *buf, size_t size)
{
	size_t len = 0;

	while (len + 1 < size) {
		size_t part = min_t(size_t, size - 1 - len, LINE_SIZE - (addr + len) % LINE_SIZE);

		if (!gen_memory__read(addr + len, buf + len, part))
			break;
		len += part;
		if (memchr(buf + len - part, '\0', part))
			break;
	}
	buf[len] = '\0';
	return buf;
}

/* Copies the code from @start to @end.  Returns whether it could.  Call gen_code__exit() anyway. */
bool gen_code__read(struct gen_code *code, u64 start, u64 end)
{
	u8 *bytes = start < end && end - start <= MAX_CODE ? calloc(end - start, 1) : NULL;

	*code = (struct gen_code) { start, end - start, bytes };
	/* A page that has never been touched cannot be read, and stays as zeroes. */
	for (u64 next, addr = start; bytes && addr < end; addr = next) {
		next = addr + min(end - addr, LINE_SIZE - addr % LINE_SIZE);
		gen_memory__read(addr, bytes + (addr - start), next - addr);
	}
	return bytes;
}

/* Copies the readable code near @addr, from within @start to @end, in whole words. */
void gen_code__read_around(struct gen_code *code, u64 addr, u64 start, u64 end)
{
	u64 low = addr - addr % LINE_SIZE, high = low;

	while (low > start && addr - low < REACH && get_line(low - LINE_SIZE))
		low -= LINE_SIZE;
	while (high < end && high < addr + REACH && get_line(high))
		high += LINE_SIZE;
	low = max(low, round_down(start, sizeof(u64)));
	high = min(high, round_up(end, sizeof(u64)));
	if (!gen_code__read(code, low, high))
		code->size = 0;
}

void gen_code__exit(struct gen_code *code)
{
	free((void *)code->bytes);
}
