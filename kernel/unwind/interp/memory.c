// SPDX-License-Identifier: GPL-2.0
/* Reading words from the process, outside a user-access window. */
#include <linux/sched.h>

#include "memory.h"

/*
 * The slow path of interp_load(), for when @direct is false: reads through the walk's reader.
 * It may fault the page in, and so may sleep.
 */
bool interp_load_by_reader(struct interp_memory *memory, unsigned long addr, u64 *word)
{
	unsigned long line_addr = addr & ~(INTERP_LINE_SIZE - 1UL);
	struct unwind_reader *reader = memory->reader;

	if (!line_addr || addr % sizeof(*word))
		return false;
	if (line_addr != memory->line_addr) {
		cond_resched();
		memory->line_addr = 0;
		if (reader->ops->read(reader, memory->line, line_addr, sizeof(memory->line),
				      UNWIND_MEMORY_OBJECT))
			return false;
		memory->line_addr = line_addr;
	}
	*word = memory->line[(addr - line_addr) / sizeof(*word)];
	return true;
}

/*
 * Reads one word, directly if possible and otherwise through the reader.  Returns whether the
 * word could be read.  May sleep.
 */
bool interp_read(struct interp_memory *memory, unsigned long addr, u64 *word)
{
	bool done = false;

	if (interp_open_window(memory)) {
		done = interp_load(memory, true, addr, word);
		interp_close_window(memory);
	}
	return done || interp_load(memory, false, addr, word);
}
