// SPDX-License-Identifier: GPL-2.0
/* Copies the strings of a function to a name queue, while a frame keeps the function alive. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "function.h"
#include "queue.h"

/* How many bytes of strings one walk may hash or copy: 2 KiB per frame at the maximum depth */
#define MAX_BYTES	SZ_8M

void interp_functions_init(struct interp_functions *functions, struct unwind_reader *reader,
			   const struct unwind_interp *interp)
{
	interp_memory_init(&functions->memory, reader);
	functions->interp = interp;
	functions->bytes_left = MAX_BYTES;
	functions->seen_valid = 0;
	memset(functions->strings, 0, sizeof(functions->strings));
}

/*
 * Finds the strings of @function.  Stores their addresses and sizes in @strings, and fills in
 * all of @head except the id.  Returns false if the function cannot be read.
 */
static bool measure(struct interp_functions *functions, u64 function,
		    struct unwind_interp_function *head, struct interp_bytes *strings)
{
	const struct unwind_interp_layout *layout = &functions->interp->layout;
	struct interp_memory *memory = &functions->memory;
	size_t size = sizeof(*head);
	unsigned int i;
	u64 object;

	for (i = 0; i < layout->nr_strings; i++) {
		if (!interp_load_field(memory, false, &layout->strings[i].object, function,
				       &object) ||
		    !interp_find_bytes(memory, false, &layout->strings[i], object, &strings[i]))
			return false;
		head->forms[i] = strings[i].form;
		head->sizes[i] = strings[i].size;
		size += strings[i].size;
	}
	head->tag = layout->tag;
	head->size = ALIGN(size, sizeof(u64));
	return interp_load_field(memory, false, &layout->detail, function, &head->detail);
}

/*
 * Recomputes the id of @function after its strings have been copied, and returns whether that
 * is still @id.  During a remote walk the thread can wake up and free the function.  The walk's
 * stack is then discarded, but wrong strings in the name queue would stay, and would be shown
 * for any later function with the same id.
 */
static bool still_has_id(struct interp_functions *functions, u64 frame, u64 function, u64 id)
{
	u64 now;

	functions->memory.line_addr = 0;
	memset(functions->strings, 0, sizeof(functions->strings));
	return interp_hash_function(functions, false, frame, function, &now) && now == id;
}

/**
 * interp_send_function - queue the strings of a function
 * @functions: The walk's state for identifying functions.
 * @queue: The name queue.
 * @frame: The address of a frame that runs the function.
 * @function: The address of the function.
 * @id: Its id.
 *
 * After a failure the id is not marked as sent, so the next walk that meets it tries again.
 *
 * Context: That of the walk's reader.
 */
void interp_send_function(struct interp_functions *functions, struct unwind_name_queue *queue,
			  u64 frame, u64 function, u64 id)
{
	struct interp_bytes strings[UNWIND_INTERP_MAX_STRINGS] = {};
	struct unwind_interp_function *entry __free(kvfree) = NULL;
	struct unwind_reader *reader = functions->memory.reader;
	struct unwind_interp_function head = { .id = id };
	unsigned int i;
	u8 *pos;

	if (!measure(functions, function, &head, strings) || head.size > functions->bytes_left ||
	    !interp_queue_has_room(queue, head.size))
		return;
	functions->bytes_left -= head.size;
	entry = kvzalloc(head.size, interp_gfp(reader));
	if (!entry)
		return;

	*entry = head;
	for (i = 0, pos = entry->bytes; i < ARRAY_SIZE(strings); pos += strings[i++].size) {
		if (reader->ops->read(reader, pos, strings[i].addr, strings[i].size,
				      UNWIND_MEMORY_OBJECT))
			return;
	}
	if (!unwind_is_remote(reader) || still_has_id(functions, frame, function, id))
		interp_queue_add(queue, entry);
}
