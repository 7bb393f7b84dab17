/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading words from the process.
 *
 * A frame takes a dozen words and its strings many more, so they are first read "directly":
 * within one user-access window, with page faults off.  If that fails, or the walk is remote, the
 * same code runs again through the walk's reader.  The constant argument @direct selects the way,
 * and since objtool allows no call in a window, whatever takes that argument is inline.
 */
#ifndef _KERNEL_UNWIND_INTERP_MEMORY_H
#define _KERNEL_UNWIND_INTERP_MEMORY_H

#include <uapi/linux/unwind_interp.h>

#include "../access/reader.h"
#include "../access/window.h"

#define INTERP_LINE_SIZE	256

/**
 * struct interp_memory - one walk's access to an interpreter's objects
 * @reader: The walk's.
 * @may_be_direct: The objects are in the address space of current.
 * @tags_checked: What arch_unwind_user_stop_tag_checks() returned for the open window.
 * @line_addr: The address that @line has been read from, or 0.
 * @line: The memory around the last word that @reader was asked for.  Each call of a remote
 *	reader takes mmap_lock, so one call for each word would be slow.
 */
struct interp_memory {
	struct unwind_reader	*reader;
	bool			may_be_direct;
	bool			tags_checked;
	unsigned long		line_addr;
	u64			line[INTERP_LINE_SIZE / sizeof(u64)];
};

static inline void interp_memory_init(struct interp_memory *memory, struct unwind_reader *reader)
{
	memory->reader = reader;
	memory->may_be_direct = !unwind_is_remote(reader);
	memory->line_addr = 0;
}

bool interp_load_by_reader(struct interp_memory *memory, unsigned long addr, u64 *word);
bool interp_read(struct interp_memory *memory, unsigned long addr, u64 *word);

/* Returns whether direct loads may follow.  If so, interp_close_window() must follow them. */
static __always_inline bool interp_open_window(struct interp_memory *memory)
{
	if (!memory->may_be_direct)
		return false;
	pagefault_disable();
	memory->tags_checked = arch_unwind_user_stop_tag_checks();
	if (unwind_open_window(PAGE_SIZE))
		return true;
	arch_unwind_user_resume_tag_checks(memory->tags_checked);
	pagefault_enable();
	return false;
}

static __always_inline void interp_close_window(struct interp_memory *memory)
{
	user_read_access_end();
	arch_unwind_user_resume_tag_checks(memory->tags_checked);
	pagefault_enable();
}

/* Makes any number safe for interp_load_at().  So are the addresses after it, if read in turn. */
static __always_inline unsigned long interp_pointer(bool direct, unsigned long addr)
{
	addr = arch_unwind_user_address(addr);
	return direct ? (__force unsigned long)unwind_words_at(addr) : addr;
}

static __always_inline bool interp_load_at(struct interp_memory *memory, bool direct,
					   unsigned long pointer, u64 *word)
{
	if (!direct)
		return interp_load_by_reader(memory, pointer, word);
	unsafe_get_user(*word, (u64 __user *)pointer, fault);
	return true;
fault:
	return false;
}

/* Sets *@word to the word at @addr.  Like the other loads, returns whether it could. */
static __always_inline bool interp_load(struct interp_memory *memory, bool direct,
					unsigned long addr, u64 *word)
{
	return interp_load_at(memory, direct, interp_pointer(direct, addr), word);
}

/* Sets *@value to that of @field in the object at @object. */
static __always_inline bool interp_load_field(struct interp_memory *memory, bool direct,
					      const struct unwind_interp_field *field, u64 object,
					      u64 *value)
{
	u64 word;

	if (unlikely(field->flags & UNWIND_INTERP_INDIRECT)) {
		if (!interp_load(memory, direct, object + field->pointer, &object))
			return false;
		if (!object) {
			*value = 0;
			return true;
		}
	}
	if (!interp_load(memory, direct, object + field->offset, &word))
		return false;
	*value = (word & field->mask) >> field->shift;
	return true;
}

/* As for the buffer of a native stack, a cut stack is better than an OOM kill of the program. */
static inline gfp_t interp_gfp(const struct unwind_reader *reader)
{
	return __GFP_ACCOUNT | __GFP_NOWARN |
	       (unwind_may_sleep(reader) ? GFP_KERNEL | __GFP_NORETRY : GFP_NOWAIT);
}

#endif /* _KERNEL_UNWIND_INTERP_MEMORY_H */
