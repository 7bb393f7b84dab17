// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's walk of an interpreter's frames, with any valid layout and any memory.  It must end
 * soon, stay within its buffers, and give the same frames by direct loads as through a reader.
 *
 * An input has a byte for each choice in the layout, and then one for each word of memory.
 */
#include "fuzz.h"
#include "interp/chain.h"
#include "interp/queue.h"

#define MEMORY_START	256
#define MEMORY_WORDS	256
#define NATIVE_FRAMES	6
/* Far above what the limits on steps, states and hashed bytes allow */
#define MAX_READS	20000000

static const u8 *input, *input_end;
static u64 memory[MEMORY_WORDS];
static struct interp_sent sent;
static unsigned long nr_reads;

static u8 next_byte(void)
{
	return input < input_end ? *input++ : 0;
}

/* Mostly an address in the memory, or else a small number or a wild one */
static u64 next_word(void)
{
	u8 byte = next_byte();

	return byte < 32 ? byte : byte >= 252 ? ~0ULL << (byte - 252) * 20 : byte * sizeof(u64);
}

static s32 next_offset(void)
{
	return (next_byte() % 16 - 2) * (int)sizeof(u64);
}

static struct unwind_interp_field next_field(void)
{
	struct unwind_interp_field field = { .offset = next_offset() };
	u8 byte = next_byte();

	field.flags = byte % 8 == 7 ? UNWIND_INTERP_INDIRECT : 0;
	field.shift = byte % 8 == 6 ? byte / 4 : 0;
	field.mask = byte % 8 == 5 ? byte / 8 : ~0ULL;
	field.pointer = byte & 0x38;
	return field;
}

static void make_string(struct unwind_interp_string *string)
{
	string->object = next_field();
	string->length = next_offset();
	string->form = next_offset();
	string->form_mask = next_byte() % 4;
	string->flags = next_byte() & UNWIND_INTERP_STAMPED;
	string->nr_forms = 1 + next_byte() % UNWIND_INTERP_MAX_FORMS;
	for (u32 i = 0; i < string->nr_forms; i++)
		string->forms[i] = (struct unwind_interp_form) { i, 8 * i, next_byte() % 8 };
}

static void make_layout(struct unwind_interp_layout *layout)
{
	s32 *offsets[] = {
		&layout->tid, &layout->lists[0].first, &layout->lists[0].next,
		&layout->lists[1].first, &layout->lists[1].next, &layout->top, &layout->next,
		&layout->activation_frame, &layout->activation_next, &layout->code,
		&layout->table_start,
	};
	struct unwind_interp_field *fields[] = {
		&layout->kind, &layout->entry, &layout->function, &layout->position,
		&layout->table_index, &layout->stamp, &layout->detail,
	};

	layout->nr_lists = next_byte() % (UNWIND_INTERP_MAX_LISTS + 1);
	layout->place = next_byte() % (UNWIND_INTERP_PLACE_BY_CODE + 1);
	layout->origin = next_byte() % (UNWIND_INTERP_ORIGIN_TABLE + 1);
	layout->first_skipped = next_byte();
	layout->nr_skipped = next_byte();
	layout->loop_size = next_byte();
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		*offsets[i] = next_offset();
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] = next_field();
	layout->stamp.flags |= next_byte() & UNWIND_INTERP_OF_FRAME;
	layout->nr_strings = next_byte() % (UNWIND_INTERP_MAX_STRINGS + 1);
	for (u32 i = 0; i < layout->nr_strings; i++)
		make_string(&layout->strings[i]);
}

long copy_from_user_nofault(void *dst, const void *src, size_t size)
{
	unsigned long at = (unsigned long)src - MEMORY_START;

	REQUIRE(++nr_reads < MAX_READS);
	if (!size)
		return 0;
	/* A CPU would load a word from any address, but the reader takes only aligned ones. */
	if (size == sizeof(u64) && at % size)
		return -EFAULT;
	if (at >= sizeof(memory) || size > sizeof(memory) - at)
		return -EFAULT;
	memcpy(dst, (u8 *)memory + at, size);
	return 0;
}

static int read_memory(struct unwind_reader *reader, void *dst, unsigned long addr, size_t size,
		       enum unwind_memory what)
{
	return copy_from_user_nofault(dst, (void *)addr, size);
}

void needs_task_context(void)
{
}

void *kvzalloc(size_t size, gfp_t gfp)
{
	return calloc(size, 1);
}

const struct interp_sent *interp_queue_sent(const struct unwind_name_queue *queue)
{
	return &sent;
}

bool interp_queue_has_room(struct unwind_name_queue *queue, size_t size)
{
	return true;
}

void interp_queue_add(struct unwind_name_queue *queue, const struct unwind_interp_function *entry)
{
	size_t size = sizeof(*entry);

	for (int i = 0; i < UNWIND_INTERP_MAX_STRINGS; i++) {
		REQUIRE(entry->sizes[i] <= UNWIND_INTERP_MAX_STRING);
		size += entry->sizes[i];
	}
	REQUIRE(entry->id && entry->size == ALIGN(size, sizeof(u64)));
}

static struct unwind_interp_stack *follow(struct interp_query *query, enum unwind_mode mode)
{
	static const struct unwind_reader_ops ops = { .read = read_memory };
	struct unwind_reader reader = { .ops = &ops, .mode = mode };
	struct interp_output output = { .room = 1 };

	output.stack = malloc(struct_size(output.stack, frames, output.room));
	query->reader = &reader;
	nr_reads = 0;
	interp_follow_chains(query, &output);
	REQUIRE(output.stack->nr <= query->depth && output.stack->nr <= output.room);
	for (u64 i = 0; i < output.stack->nr; i++) {
		u16 index = UNWIND_INTERP_NATIVE(output.stack->frames[i].where);

		REQUIRE(index < query->native->nr || index == UNWIND_INTERP_NOWHERE);
	}
	return output.stack;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct unwind_interp interp = { .anchor = 2 * MEMORY_START, .keys = { 0x9e37, 0x79b9 } };
	unsigned long ips[NATIVE_FRAMES], sps[NATIVE_FRAMES];
	struct unwind_native native = { .ips = ips, .sps = sps };
	struct interp_query query = { .native = &native, .interp = &interp, .tid = 1 };
	struct unwind_interp_stack *direct, *remote;

	input = data;
	input_end = data + size;
	make_layout(&interp.layout);
	query.parent_tid = next_byte() % 3;
	query.depth = 1 + next_byte();
	native.is_cut = next_byte() & 1;
	native.nr = 1 + next_byte() % NATIVE_FRAMES;
	for (int i = 0; i < NATIVE_FRAMES; i++) {
		ips[i] = interp.anchor + next_byte();
		sps[i] = MEMORY_START + i * sizeof(memory) / NATIVE_FRAMES;
	}
	for (int i = 0; i < MEMORY_WORDS; i++)
		memory[i] = next_word();

	direct = follow(&query, UNWIND_MODE_WAIT_PAGES);
	remote = follow(&query, UNWIND_MODE_REMOTE);
	REQUIRE(!memcmp(direct, remote, sizeof(*direct)));
	for (u64 i = 0; i < direct->nr; i++) {
		const struct unwind_interp_frame *a = &direct->frames[i], *b = &remote->frames[i];

		/* A failed direct read is made again, so the budget for bytes runs out sooner. */
		REQUIRE(a->function && b->function ? !memcmp(a, b, sizeof(*a)) :
						     a->where >> 32 == b->where >> 32);
	}
	free(direct);
	free(remote);
	return 0;
}
