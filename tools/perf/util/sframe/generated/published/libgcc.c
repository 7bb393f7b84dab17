// SPDX-License-Identifier: GPL-2.0
/*
 * The sections that libgcc's __register_frame() has been given.
 *
 * libgcc keeps them in two lists up to GCC 12, and in a B-tree from GCC 13 on.  The variables that
 * point to the lists or the tree have no symbols.  But the data segment of libgcc_s is small, so
 * each word in it is tried as such a pointer.  A false match is implausible, since the word must
 * lead to well-formed CFI for exactly the requested address.
 */
#include <linux/kernel.h>

#include "../memory.h"
#include "../symbols.h"
#include "sources.h"

#define MAX_DATA	8192
#define MAX_TREE_DEPTH	16

/* In &object.flags: @frames points to a sorted copy, whose first word is the section's address. */
#define SORTED		0x1
/* In &object.flags: @frames is an array of sections, as __register_frame_table() takes. */
#define FROM_ARRAY	0x2

struct object {
	u64	pc_begin, text_base, data_base;
	u64	frames;
	u64	flags;
	u64	next;
};

enum { NODE_INNER, NODE_LEAF };

struct node {
	u64	lock;
	u32	count, type;
	union {
		struct {
			u64	last, node;
		} children[15];
		struct {
			u64	start, size, object;
		} leaves[10];
	};
};

static struct gen_range data;

void gen_libgcc__locate(void)
{
	struct gen_search search = {};

	data = (struct gen_range) {};
	while (!data.end && gen_symbols__next(&search, "__register_frame")) {
		if (search.data_size <= MAX_DATA)
			gen_range__include(&data, search.data, search.data_size);
	}
}

static bool read_object(u64 at, struct object *object)
{
	return at && !(at % sizeof(u64)) && gen_memory__read(at, object, sizeof(*object)) &&
	       !object->text_base && !object->data_base && object->frames;
}

/* Reads into @cfi the section of the @object that @link points to, if that covers @addr. */
static bool try_object(u64 link, const struct object *object, unsigned int age, u64 addr,
		       struct gen_cfi *cfi, struct gen_answer *answer)
{
	u64 at = gen_memory__word(link), key = at ^ object->frames << 16;
	struct gen_range range = {};
	u64 section;

	if (object->flags & FROM_ARRAY || !gen_ranges__may_have(key, age, addr))
		return false;
	section = object->flags & SORTED ? gen_memory__word(object->frames) : object->frames;
	if (gen_cfi__read(cfi, section, section, GEN_MAX_CFI))
		range = gen_cfi__range(cfi);
	gen_ranges__remember(key, range);
	if (!gen_range__has(range, addr))
		return false;

	gen_answer__guard(answer, link, sizeof(u64));
	gen_answer__guard(answer, at, offsetof(struct object, flags));
	return true;
}

static bool search_list(u64 link, unsigned int *left, u64 addr, struct gen_cfi *cfi,
			struct gen_answer *answer)
{
	struct object object;

	for (unsigned int age = 0; *left && read_object(gen_memory__word(link), &object); age++) {
		if (try_object(link, &object, age, addr, cfi, answer))
			return true;
		link = gen_memory__word(link) + offsetof(struct object, next);
		--*left;
	}
	return false;
}

static bool search_tree(u64 at, u64 addr, struct gen_cfi *cfi, struct gen_answer *answer)
{
	struct object object;
	struct node node;
	u32 i;

	for (int depth = 0; ; depth++, at = node.children[i].node) {
		if (!at || at % sizeof(u64) || depth == MAX_TREE_DEPTH ||
		    !gen_memory__read(at, &node, sizeof(node)))
			return false;
		if (node.type != NODE_INNER || !node.count ||
		    node.count > ARRAY_SIZE(node.children))
			break;
		for (i = 0; i < node.count - 1 && node.children[i].last < addr; i++)
			;
	}
	if (node.type != NODE_LEAF || node.count > ARRAY_SIZE(node.leaves))
		return false;

	for (i = 0; i < node.count; i++) {
		u64 link = at + ((u8 *)&node.leaves[i].object - (u8 *)&node);

		if (addr - node.leaves[i].start < node.leaves[i].size &&
		    read_object(node.leaves[i].object, &object) &&
		    try_object(link, &object, 0, addr, cfi, answer)) {
			/* Removing the last entry of a leaf changes only the count. */
			gen_answer__guard(answer, at + offsetof(struct node, count), sizeof(u32));
			return true;
		}
	}
	return false;
}

/* Returns whether @cfi has been set to a section that covers @addr. */
bool gen_libgcc__find(u64 addr, struct gen_cfi *cfi, struct gen_answer *answer)
{
	unsigned int left = GEN_MAX_OBJECTS;

	for (u64 word = round_up(data.start, sizeof(u64)); word < data.end; word += sizeof(u64)) {
		if (search_list(word, &left, addr, cfi, answer) ||
		    search_tree(gen_memory__word(word), addr, cfi, answer))
			return true;
	}
	return false;
}
