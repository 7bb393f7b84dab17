// SPDX-License-Identifier: GPL-2.0
/* Reading words from the process, outside a user-access window. */
#include <linux/sched.h>

#include "memory.h"

/* The way of interp_load() that is not direct.  It may fault the word in, and so may sleep. */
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

/* Reads a single word, in whichever way works.  Returns whether it could.  May sleep. */
bool interp_read(struct interp_memory *memory, unsigned long addr, u64 *word)
{
	bool done = false;

	if (interp_open_window(memory)) {
		done = interp_load(memory, true, addr, word);
		interp_close_window(memory);
	}
	return done || interp_load(memory, false, addr, word);
}
