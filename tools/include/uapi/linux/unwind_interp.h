/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The frames of an interpreter, beside those of its native stack.
 * See Documentation/userspace-api/unwind-interp.rst.
 *
 * A "word" is a __u64 in the process's byte order, at an address that is a multiple of 8.  All
 * offsets are in bytes.
 */
#ifndef _UAPI_LINUX_UNWIND_INTERP_H
#define _UAPI_LINUX_UNWIND_INTERP_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * struct unwind_interp_field - how to get a value out of an object
 * @flags: %UNWIND_INTERP_INDIRECT, and for a stamp %UNWIND_INTERP_OF_FRAME.
 * @shift: The value is the word, ANDed with @mask and then shifted right by this many bits.
 * @pointer: With %UNWIND_INTERP_INDIRECT, the word is in another object, whose address is at
 *	this offset.  If that address is 0, so is the value.
 * @offset: The offset of the word.
 * @mask: See @shift.  With 0 the value is always 0.
 */
struct unwind_interp_field {
	__u8		flags;
	__u8		shift;
	__u16		pointer;
	__s32		offset;
	__aligned_u64	mask;
};

#define UNWIND_INTERP_INDIRECT	0x1
#define UNWIND_INTERP_OF_FRAME	0x2

/**
 * struct unwind_interp_text - an executable segment of the interpreter's file
 * @offset: Where the segment begins in the file.
 * @size: Its length, or 0 for an entry that is not used.
 * @anchor: The distance in memory from the segment's first byte to the anchor, which is the
 *	variable at which the search for frames begins.
 */
struct unwind_interp_text {
	__aligned_u64	offset;
	__aligned_u64	size;
	__s64		anchor;
};

/**
 * struct unwind_interp_list - a linked list that ends in NULL
 * @first: The offset, in the list's owner, of the pointer to the first element.
 * @next: The offset, in an element, of the pointer to the next.
 */
struct unwind_interp_list {
	__s32	first;
	__s32	next;
};

/**
 * struct unwind_interp_form - one way in which a string's characters can be stored
 * @value: The form applies if the string's masked &unwind_interp_string.form word is this.
 * @start: The offset of the first character in the string's object.
 * @shift: The base-2 logarithm of a character's size, from 0 to 7.
 */
struct unwind_interp_form {
	__aligned_u64	value;
	__u32		start;
	__u32		shift;
};

#define UNWIND_INTERP_MAX_FORMS		4

/**
 * struct unwind_interp_string - bytes that describe a function, such as its name
 * @object: In the function: the address of the string's object, or 0 for an empty string.
 * @length: The offset, in that object, of the word that counts the characters.
 * @form: The offset of the word that tells how they are stored.
 * @form_mask: The bits of that word that count.
 * @nr_forms: How many of @forms there are, at least 1.
 * @flags: With %UNWIND_INTERP_STAMPED, the string is taken to be unchanged for as long as its
 *	address and the function's stamp are, unless that stamp is 0.
 * @forms: The first that applies is used.
 */
struct unwind_interp_string {
	struct unwind_interp_field object;
	__s32		length;
	__s32		form;
	__aligned_u64	form_mask;
	__u32		nr_forms;
	__u32		flags;
	struct unwind_interp_form forms[UNWIND_INTERP_MAX_FORMS];
};

#define UNWIND_INTERP_STAMPED		0x1

/**
 * enum unwind_interp_place - how to tell which native frame runs an interpreter's frame
 * @UNWIND_INTERP_PLACE_BY_FRAME: A skipped frame lies within the native frame that runs the
 *	frames before it.
 * @UNWIND_INTERP_PLACE_BY_LIST: Each such native frame holds an activation record, which
 *	points to the innermost frame that it runs.  The list of records ends in one that is in no
 *	native frame.
 * @UNWIND_INTERP_PLACE_BY_CODE: Entry frames pair up, in order, with the native frames that are
 *	in the interpreter's loop.  Each is the outermost frame that its native frame runs.
 */
enum unwind_interp_place {
	UNWIND_INTERP_PLACE_BY_FRAME,
	UNWIND_INTERP_PLACE_BY_LIST,
	UNWIND_INTERP_PLACE_BY_CODE,
};

/**
 * enum unwind_interp_origin - what a frame's position counts from
 * @UNWIND_INTERP_ORIGIN_ZERO: Nothing: the position is the field's value.
 * @UNWIND_INTERP_ORIGIN_INLINE: Code that is at &unwind_interp_layout.code in the function.
 * @UNWIND_INTERP_ORIGIN_TABLE: One of several copies of the code.  At that offset the function
 *	has the address of a table, which has the address of each copy.
 */
enum unwind_interp_origin {
	UNWIND_INTERP_ORIGIN_ZERO,
	UNWIND_INTERP_ORIGIN_INLINE,
	UNWIND_INTERP_ORIGIN_TABLE,
};

#define UNWIND_INTERP_MAX_TEXTS		4
#define UNWIND_INTERP_MAX_LISTS		2
#define UNWIND_INTERP_MAX_STRINGS	4

/**
 * struct unwind_interp_layout - where an interpreter keeps its frames
 * @claim: The id of the supplier's open claim for the interpreter's file.
 * @reserved: Must be 0.
 * @tag: Any number.  It comes back with each stack and each function.
 * @texts: The file's code.
 * @nr_lists: How many of @lists there are.  With 0 the anchor itself is the state of the
 *	process's main thread.
 * @tid: The offset, in a thread's state, of the word that has its thread id.
 * @lists: The last is a list of the threads' states.  The first belongs to the anchor, and each
 *	of its elements owns a second, if there are two.
 * @top: The offset, in a thread's state, of the pointer to its innermost frame.  With
 *	%UNWIND_INTERP_PLACE_BY_LIST it points to the innermost activation record.
 * @next: The offset, in a frame, of the pointer to its caller.
 * @kind: In a frame: its kind.  The low 16 bits are reported with the frame.
 * @first_skipped: The lowest kind of frame that is left out.
 * @nr_skipped: How many kinds, from that one on, are left out.
 * @place: An &enum unwind_interp_place.
 * @activation_frame: The offset, in an activation record, of the pointer to a frame.
 * @activation_next: The offset of the pointer to the next record outwards.
 * @loop_size: The size of the function that is the interpreter's loop.
 * @loop: The distance from the anchor to that function.
 * @entry: In a frame: a value that is not 0 for an entry frame.
 * @function: In a frame: the address of the function that it runs.
 * @position: In a frame: how far it has come in that function.
 * @origin: An &enum unwind_interp_origin.
 * @code: In a function: the offset of what @origin names.
 * @table_start: The offset of the first address in the table of copies.
 * @nr_strings: How many of @strings there are.
 * @table_index: In a frame: the index of its copy in that table.
 * @stamp: In a function, or with %UNWIND_INTERP_OF_FRAME in a frame: a value that no other function
 *	at the same address has had, or 0.
 * @detail: In a function: a value that is reported with its strings, such as its first line.
 * @strings: The function's strings.
 */
struct unwind_interp_layout {
	__u32				claim;
	__u32				reserved;
	__aligned_u64			tag;
	struct unwind_interp_text	texts[UNWIND_INTERP_MAX_TEXTS];

	__u32				nr_lists;
	__s32				tid;
	struct unwind_interp_list	lists[UNWIND_INTERP_MAX_LISTS];

	__s32				top;
	__s32				next;
	struct unwind_interp_field	kind;
	__u32				first_skipped;
	__u32				nr_skipped;

	__u32				place;
	__s32				activation_frame;
	__s32				activation_next;
	__u32				loop_size;
	__s64				loop;
	struct unwind_interp_field	entry;

	struct unwind_interp_field	function;
	struct unwind_interp_field	position;
	__u32				origin;
	__s32				code;
	__s32				table_start;
	__u32				nr_strings;
	struct unwind_interp_field	table_index;

	struct unwind_interp_field	stamp;
	struct unwind_interp_field	detail;
	struct unwind_interp_string	strings[UNWIND_INTERP_MAX_STRINGS];
};

/**
 * struct unwind_interp_frame - one frame of an interpreter
 * @function: The id of the frame's function, or 0 if the function could not be read.
 * @where: The position, as a signed number, in the low 32 bits.  Above it, the index of the
 *	native frame that runs this one, or %UNWIND_INTERP_NOWHERE, and then the frame's kind.
 */
struct unwind_interp_frame {
	__aligned_u64	function;
	__aligned_u64	where;
};

#define UNWIND_INTERP_POSITION(where)	((__s32)(where))
#define UNWIND_INTERP_NATIVE(where)	((__u16)((where) >> 32))
#define UNWIND_INTERP_KIND(where)	((__u16)((where) >> 48))
#define UNWIND_INTERP_NOWHERE		0xffff

#define UNWIND_INTERP_MAX_FRAMES	4000

/**
 * struct unwind_interp_stack - the frames of an interpreter that go with a native stack
 * @tag: The value of &unwind_interp_layout.tag.
 * @text_start: The lowest address of the interpreter's code.
 * @text_end: The address after the highest.
 * @status: Why there are no more frames: an &enum unwind_user_end in %UNWIND_USER_STATUS_END.
 * @nr: How many frames there are.
 * @frames: Innermost first, for each state that the thread has in the interpreter.
 */
struct unwind_interp_stack {
	__aligned_u64	tag;
	__aligned_u64	text_start;
	__aligned_u64	text_end;
	__aligned_u64	status;
	__aligned_u64	nr;
	struct unwind_interp_frame frames[];
};

/* A longer string is cut to this many bytes. */
#define UNWIND_INTERP_MAX_STRING	(128 * 1024)
/* In &unwind_interp_function.forms: none of the layout's forms applies, so there are no bytes. */
#define UNWIND_INTERP_NO_FORM		0xff

/**
 * struct unwind_interp_function - an entry of the name queue
 * @id: Names the function in &struct unwind_interp_frame.
 * @tag: The value of &unwind_interp_layout.tag.
 * @detail: The value of &unwind_interp_layout.detail.
 * @size: The size of the entry, with @bytes.  A multiple of 8.
 * @forms: The index of each string's form.
 * @sizes: The size of each string, in bytes.
 * @bytes: The strings, one straight after the other.
 */
struct unwind_interp_function {
	__aligned_u64	id;
	__aligned_u64	tag;
	__aligned_u64	detail;
	__u32		size;
	__u8		forms[UNWIND_INTERP_MAX_STRINGS];
	__u32		sizes[UNWIND_INTERP_MAX_STRINGS];
	__u8		bytes[];
};

/* The bytes that a name queue holds.  A read of this size ends with a whole entry. */
#define UNWIND_INTERP_QUEUE_SIZE	(1024 * 1024)

/* For a supplier: returns the descriptor of its name queue. */
#define UNWIND_INTERP_IOC_QUEUE		_IO(0xBF, 0x10)
/* For a supplier, or for the proxy file of the claim */
#define UNWIND_INTERP_IOC_LAYOUT	_IOW(0xBF, 0x11, struct unwind_interp_layout)
/* For a name queue: queue each function once more, when a walk next meets it. */
#define UNWIND_INTERP_IOC_FORGET	_IO(0xBF, 0x12)

/* For a perf event: with 1, add the frames for the caller's name queue to its stacks. */
#define PERF_EVENT_IOC_DEFERRED_INTERP	_IO('$', 0x55)

#endif /* _UAPI_LINUX_UNWIND_INTERP_H */
