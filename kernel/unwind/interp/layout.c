// SPDX-License-Identifier: GPL-2.0
/*
 * Accepting a layout from a supplier.  Offsets need no range check, since a wrong one only
 * makes a walk read the wrong word of the process's memory.  This file checks counts, shifts
 * and alignment, and rejects unknown flags so that they can be given a meaning later.
 */
#include <linux/err.h>
#include <linux/string.h>

#include "../side/store.h"
#include "../side/supplier.h"
#include "interp.h"

#define MAX_CHARACTER_SHIFT	7

/* These sizes are ABI, and are the same for 32-bit callers. */
static_assert(sizeof(struct unwind_interp_layout) == 720);
static_assert(sizeof(struct unwind_interp_function) == 48);
static_assert(sizeof(struct unwind_interp_stack) == 40);

static bool is_valid_field(const struct unwind_interp_field *field)
{
	return !(field->flags & ~UNWIND_INTERP_INDIRECT) && field->shift < 64 &&
	       IS_ALIGNED(field->pointer | field->offset, sizeof(u64));
}

static bool is_valid_string(const struct unwind_interp_string *string)
{
	unsigned int i;

	if (!is_valid_field(&string->object) || string->flags & ~UNWIND_INTERP_STAMPED ||
	    !IS_ALIGNED(string->length | string->form, sizeof(u64)) || !string->nr_forms ||
	    string->nr_forms > UNWIND_INTERP_MAX_FORMS)
		return false;

	for (i = 0; i < string->nr_forms; i++) {
		if (string->forms[i].shift > MAX_CHARACTER_SHIFT ||
		    !IS_ALIGNED(string->forms[i].start, sizeof(u64)))
			return false;
	}
	return true;
}

static bool is_valid(const struct unwind_interp_layout *layout)
{
	struct unwind_interp_field stamp = layout->stamp;
	unsigned int i;

	stamp.flags &= ~UNWIND_INTERP_OF_FRAME;
	if (layout->reserved || !layout->texts[0].size ||
	    layout->nr_lists > UNWIND_INTERP_MAX_LISTS ||
	    layout->place > UNWIND_INTERP_PLACE_BY_CODE ||
	    layout->origin > UNWIND_INTERP_ORIGIN_TABLE ||
	    layout->nr_strings > UNWIND_INTERP_MAX_STRINGS)
		return false;

	for (i = 0; i < layout->nr_strings; i++) {
		if (!is_valid_string(&layout->strings[i]))
			return false;
	}
	return is_valid_field(&layout->kind) && is_valid_field(&layout->entry) &&
	       is_valid_field(&layout->function) && is_valid_field(&layout->position) &&
	       is_valid_field(&layout->table_index) && is_valid_field(&stamp) &&
	       is_valid_field(&layout->detail);
}

/**
 * unwind_interp_set_layout - handle UNWIND_INTERP_IOC_LAYOUT
 * @supplier: The supplier.
 * @only_claim: The one claim that the descriptor may answer for, or 0 for any.
 * @arg: The argument of the ioctl.
 *
 * Context: System call.  Takes @supplier->lock.
 * Return: 0, or an error of Documentation/userspace-api/unwind-interp.rst.
 */
int unwind_interp_set_layout(struct unwind_supplier *supplier, u32 only_claim,
			     const void __user *arg)
{
	struct unwind_interp_layout *layout __free(kfree) = NULL;
	int err = -ENOENT;

	layout = kmalloc(sizeof(*layout), GFP_KERNEL_ACCOUNT);
	if (!layout)
		return -ENOMEM;
	if (copy_from_user(layout, arg, sizeof(*layout)))
		return -EFAULT;
	if (!is_valid(layout))
		return -EINVAL;

	guard(mutex)(&supplier->lock);
	if (!READ_ONCE(supplier->closed) && (!only_claim || layout->claim == only_claim))
		err = side_store_set_layout(supplier->store, layout->claim, layout);
	if (err)
		return err;

	layout = NULL;
	WRITE_ONCE(supplier->has_layouts, true);
	/*
	 * Invalidate the rule cache.  Walks then look up each mapping again, which is when they
	 * discover an interpreter.
	 */
	side_supplier_changed(supplier);
	return 0;
}
