/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading words from the process.
 *
 * Each frame needs about a dozen loads, and its strings need many more.  For speed, the loads are
 * first tried "directly": inside one user-access window (user_access_begin() to user_access_end()),
 * with page faults disabled.  If that fails, or if the walk is remote, the same code runs again and
 * loads through the walk's reader.  The constant argument @direct selects between the two.  objtool
 * allows no function call inside a window, so every function that takes @direct is inline.
 */
#ifndef _KERNEL_UNWIND_INTERP_MEMORY_H
#define _KERNEL_UNWIND_INTERP_MEMORY_H

#include <uapi/linux/unwind_interp.h>

#include "../access/reader.h"
#include "../access/window.h"

#define INTERP_LINE_SIZE	256

/**
 * struct interp_memory - one walk's access to an interpreter's objects
 * @reader: The walk's reader.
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

/*
 * Opens a user-access window for direct loads, and returns whether that was possible.  If it
 * was, the caller must call interp_close_window() after the loads.
 */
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

/*
 * Turns the untrusted @addr into a pointer that is safe to pass to interp_load_at().  The words
 * that follow are safe too if they are read in ascending order, since a load then faults before
 * the address reaches kernel memory.
 */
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

/* Sets *@word to the word at @addr.  Like the other loads, returns false on failure. */
static __always_inline bool interp_load(struct interp_memory *memory, bool direct,
					unsigned long addr, u64 *word)
{
	return interp_load_at(memory, direct, interp_pointer(direct, addr), word);
}

/* Reads @field of the object at address @object into *@value. */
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

/*
 * The flags for a walk's allocations.  They let an allocation fail, since a truncated stack is
 * better than an OOM kill of the traced program.
 */
static inline gfp_t interp_gfp(const struct unwind_reader *reader)
{
	return __GFP_ACCOUNT | __GFP_NOWARN |
	       (unwind_may_sleep(reader) ? GFP_KERNEL | __GFP_NORETRY : GFP_NOWAIT);
}

#endif /* _KERNEL_UNWIND_INTERP_MEMORY_H */
