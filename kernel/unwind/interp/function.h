/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The id of a frame's function.
 *
 * An interpreter frees functions and reuses their addresses, so an address does not identify a
 * function.  The id is instead a keyed hash of the strings that describe the function, and each
 * walk reads the strings again.  So equal ids mean equal names, whatever has happened between
 * two walks.
 */
#ifndef _KERNEL_UNWIND_INTERP_FUNCTION_H
#define _KERNEL_UNWIND_INTERP_FUNCTION_H

#include <linux/hash.h>
#include <linux/math64.h>

#include "memory.h"
#include "process.h"

#define INTERP_SEEN_BITS	5

struct interp_hash {
	u64	addr;
	u64	hash;
};

/**
 * struct interp_functions - one walk's state for computing the ids of functions
 * @memory: The access to the process's memory.
 * @interp: The interpreter.
 * @bytes_left: How many more bytes of strings the walk may read.
 * @seen_valid: A bit for each entry of @seen that is set.
 * @strings: For each kind of string, the last object that was hashed.  Neighbouring frames often
 *	have the same file.
 * @seen: A cache of the ids that this walk has computed, by function address.  It saves hashing
 *	a recursive function once for each frame.
 *
 * Within one walk an address does identify an object, since the thread's frames keep the object
 * alive.  That makes @strings and @seen safe to use.
 */
struct interp_functions {
	struct interp_memory		memory;
	const struct unwind_interp	*interp;
	size_t				bytes_left;
	u32				seen_valid;
	struct interp_hash		strings[UNWIND_INTERP_MAX_STRINGS];
	struct interp_hash		seen[1 << INTERP_SEEN_BITS];
};

/* Where the bytes of a string are */
struct interp_bytes {
	unsigned long	addr;
	size_t		size;
	unsigned int	form;
};

void interp_functions_init(struct interp_functions *functions, struct unwind_reader *reader,
			   const struct unwind_interp *interp);
void interp_send_function(struct interp_functions *functions, struct unwind_name_queue *queue,
			  u64 frame, u64 function, u64 id);

static __always_inline bool interp_find_bytes(struct interp_memory *memory, bool direct,
					      const struct unwind_interp_string *string, u64 object,
					      struct interp_bytes *bytes)
{
	const struct unwind_interp_form *form = string->forms;
	u64 length, word;

	*bytes = (struct interp_bytes) {};
	if (!object)
		return true;
	if (!interp_load(memory, direct, object + string->length, &length) ||
	    !interp_load(memory, direct, object + string->form, &word))
		return false;

	for (word &= string->form_mask; form->value != word; form++) {
		if (++bytes->form == string->nr_forms) {
			bytes->form = UNWIND_INTERP_NO_FORM;
			return true;
		}
	}
	bytes->addr = object + form->start;
	bytes->size = min_t(u64, length, UNWIND_INTERP_MAX_STRING >> form->shift) << form->shift;
	return true;
}

/*
 * The mixing step of the hash: multiplies @a by @b, and XORs the two halves of the 128-bit
 * product.  One multiplication thus consumes 16 bytes of input.
 */
static __always_inline u64 interp_mix(u64 a, u64 b)
{
#ifdef CONFIG_ARCH_SUPPORTS_INT128
	u128 product = (u128)a * b;

	return (u64)product ^ (u64)(product >> 64);
#else
	return a * b ^ mul_u64_u64_shr(a, b, 64);
#endif
}

/*
 * Hashes a string one word at a time.  The last word can include bytes after the end of the
 * string.  That is harmless, since those bytes do not change while the string exists.
 */
static __always_inline bool interp_hash_bytes(struct interp_functions *functions, bool direct,
					      const struct interp_bytes *bytes, u64 *result)
{
	struct interp_memory *memory = &functions->memory;
	const u64 key = functions->interp->keys[0];
	u64 a, b, hash = functions->interp->keys[1] ^ (bytes->size << 8 | bytes->form);
	unsigned long end, at = interp_pointer(direct, bytes->addr);
	size_t nr = DIV_ROUND_UP(bytes->size, sizeof(u64));

	if (bytes->size > functions->bytes_left)
		return false;
	functions->bytes_left -= bytes->size;

	for (end = at + round_down(nr, 2) * sizeof(u64); at != end; at += 2 * sizeof(u64)) {
		if (!interp_load_at(memory, direct, at, &a) ||
		    !interp_load_at(memory, direct, at + sizeof(u64), &b))
			return false;
		hash = interp_mix(a ^ key, b ^ hash);
	}
	if (nr % 2) {
		if (!interp_load_at(memory, direct, at, &a))
			return false;
		hash = interp_mix(a ^ key, hash);
	}
	*result = hash;
	return true;
}

static __always_inline bool interp_hash_function(struct interp_functions *functions, bool direct,
						 u64 frame, u64 function, u64 *id)
{
	const struct unwind_interp_layout *layout = &functions->interp->layout;
	const struct unwind_interp_string *string = layout->strings;
	struct interp_memory *memory = &functions->memory;
	struct interp_hash *last = functions->strings;
	const u64 key = functions->interp->keys[0];
	u64 stamp, detail, object, hash;
	struct interp_bytes bytes;

	object = layout->stamp.flags & UNWIND_INTERP_OF_FRAME ? frame : function;
	if (!interp_load_field(memory, direct, &layout->stamp, object, &stamp) ||
	    !interp_load_field(memory, direct, &layout->detail, function, &detail))
		return false;
	hash = interp_mix(detail ^ key, functions->interp->keys[1]);
	if (stamp)
		hash = interp_mix(stamp ^ key, function ^ hash);

	for (; string < layout->strings + layout->nr_strings; string++, last++) {
		if (!interp_load_field(memory, direct, &string->object, function, &object))
			return false;
		if (stamp && string->flags & UNWIND_INTERP_STAMPED) {
			hash = interp_mix(object ^ key, hash);
			continue;
		}
		if (object != last->addr) {
			if (!interp_find_bytes(memory, direct, string, object, &bytes) ||
			    !interp_hash_bytes(functions, direct, &bytes, &last->hash))
				return false;
			/*
			 * The cache starts out with address 0 and hash 0.  Give a NULL string
			 * that hash here too, or the id would depend on earlier frames.
			 */
			if (!object)
				last->hash = 0;
			last->addr = object;
		}
		hash = interp_mix(last->hash ^ key, hash);
	}
	*id = hash | 1;
	return true;
}

/*
 * Sets *@id to the id of @function, which @frame is running.  An id is never 0.  Returns false
 * if the function cannot be read.
 */
static __always_inline bool interp_identify(struct interp_functions *functions, bool direct,
					    u64 frame, u64 function, u64 *id)
{
	unsigned int i = hash_64(function, INTERP_SEEN_BITS);
	struct interp_hash *seen = &functions->seen[i];

	if (!(functions->seen_valid & BIT(i)) || seen->addr != function) {
		if (!interp_hash_function(functions, direct, frame, function, &seen->hash))
			return false;
		seen->addr = function;
		functions->seen_valid |= BIT(i);
	}
	*id = seen->hash;
	return true;
}

#endif /* _KERNEL_UNWIND_INTERP_FUNCTION_H */
