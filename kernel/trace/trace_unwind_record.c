// SPDX-License-Identifier: GPL-2.0
/*
 * Writing the user_unwind_cookie and user_unwind_stack events.
 *
 * An event must fit in the smallest sub-buffer, and its text in a trace_seq, so a deep stack is
 * written in parts.  Each part has the names of its own files, and so still makes sense when
 * older events have been overwritten.
 */
#include <linux/buildid.h>
#include <linux/dcache.h>
#include <linux/hex.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/string_helpers.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_interp.h>

#include <asm/syscall.h>

#include "trace_unwind.h"

#define MAX_FRAMES	128
#define MAX_INTERP_FRAMES	64
#define MAX_NAMES	1792
#define MAX_PATH	1024
/* The room for the frames' text.  The rest of a trace_seq is for the heading and build IDs. */
#define MAX_TEXT	(TRACE_SEQ_BUFFER_SIZE - MAX_NAMES - SZ_256)

static_assert(UNWIND_MAX_DEPTH <= U16_MAX && MAX_FRAMES <= U8_MAX);
static_assert(sizeof(struct user_unwind_stack_entry) + MAX_NAMES +
	      MAX_FRAMES * (sizeof(long) + sizeof(u64) + sizeof(u8)) <= SZ_4K - SZ_64);
static_assert(MAX_FRAMES * TRACE_UNWIND_FRAME_TEXT <= TRACE_SEQ_BUFFER_SIZE - SZ_256);

/**
 * struct mapping - a copy of the VMA that held the last frame, kept for the next frame
 * @start: The VMA's first address.
 * @end: The address after the VMA's last, or 0 if no VMA has been found.
 * @offset: The offset of @start in the file.
 * @name: The file's line for user_unwind_stack_entry::names.
 * @name_len: The length of @name, or 0 if the VMA has neither a file nor a name.
 * @path: Scratch space for d_path().
 */
struct mapping {
	unsigned long	start;
	unsigned long	end;
	u64		offset;
	char		name[MAX_NAMES];
	unsigned int	name_len;
	char		path[MAX_PATH];
};

/* The fields of a part that only the sym-userobj option fills in. */
struct locations {
	u64		offsets[MAX_FRAMES];
	u8		files[MAX_FRAMES];
	char		names[MAX_NAMES];
	unsigned int	names_len;
};

/*
 * The contents of one event: @nr frames of @stack from index @first, or else @interp_nr frames of
 * @interp from index @interp_first.  @locations and @interp may be NULL.
 */
struct part {
	const struct unwind_stack	*stack;
	struct locations		*locations;
	unsigned int			first;
	unsigned int			nr;
	const struct unwind_interp_stack *interp;
	unsigned int			interp_first;
	unsigned int			interp_nr;
};

/*
 * The arguments and result of write_here(), which may run on another CPU.  It writes an event
 * of @size bytes to @buffer: a copy of @item if that is set, or else one made from @part.
 */
struct write {
	struct trace_array		*tr;
	struct trace_buffer		*buffer;
	const struct part		*part;
	const struct trace_unwind_overflow *item;
	size_t				size;
	bool				done;
};

static const char *vma_path(struct vm_area_struct *vma, char *buf, int size)
{
	if (vma->vm_file)
		return d_path(file_user_path(vma->vm_file), buf, size);
	return vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;
}

static void copy_mapping(struct mapping *mapping, struct vm_area_struct *vma)
{
	/* The traced program chose the path.  Escape it, or it could forge lines of the trace. */
	const unsigned int escape = ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND;
	const char *path = vma_path(vma, mapping->path, sizeof(mapping->path));
	char *end = mapping->name + sizeof(mapping->name) - 1;
	unsigned char id[BUILD_ID_SIZE_MAX];
	char *pos = mapping->name;
	u32 id_size;

	mapping->start = vma->vm_start;
	mapping->end = vma->vm_end;
	mapping->offset = vma->vm_file ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0;
	if (!path)
		return;

	if (build_id_parse_nofault(vma, id, &id_size))
		*pos++ = '-';
	else
		pos = bin2hex(pos, id, id_size);
	*pos++ = ' ';

	if (IS_ERR(path) || string_escape_str(path, NULL, 0, escape, "\\") >= end - pos)
		path = "//toolong";
	pos += string_escape_str(path, pos, end - pos, escape, "\\");
	*pos++ = '\n';
	mapping->name_len = pos - mapping->name;
}

/* Never waits for a lock, so a frame in a VMA that is being changed gets no file. */
static void find_mapping(struct mapping *mapping, struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma;

	if (addr >= mapping->start && addr < mapping->end)
		return;
	mapping->end = 0;
	mapping->name_len = 0;

	vma = lock_vma_under_rcu(mm, addr);
	if (vma) {
		copy_mapping(mapping, vma);
		vma_end_read(vma);
	} else if (mmap_read_trylock(mm)) {
		vma = vma_lookup(mm, addr);
		if (vma)
			copy_mapping(mapping, vma);
		mmap_read_unlock(mm);
	}
}

/* Finds or adds the mapping's line in the names.  Returns its number, or 0 if there is no room. */
static unsigned int add_name(struct locations *locations, const struct mapping *mapping)
{
	char *pos, *end = locations->names + locations->names_len;
	unsigned int file = 1;

	for (pos = locations->names; pos < end; pos = strchr(pos, '\n') + 1, file++) {
		if (!strncmp(pos, mapping->name, mapping->name_len))
			return file;
	}

	if (locations->names_len + mapping->name_len >= sizeof(locations->names))
		return 0;
	memcpy(end, mapping->name, mapping->name_len);
	end[mapping->name_len] = '\0';
	locations->names_len += mapping->name_len;
	return file;
}

/*
 * Finds the file and offset of each frame of @part.  Returns the number of frames that fit in
 * one event, which is 0 only if @part has no frames.
 */
static unsigned int locate_frames(const struct part *part, struct mapping *mapping)
{
	const unsigned long *ips = part->stack->ips + part->first;
	struct locations *locations = part->locations;
	unsigned int i, file, text = 0;

	locations->names_len = 0;
	for (i = 0; i < part->nr; i++) {
		find_mapping(mapping, part->stack->mm, ips[i]);
		text += TRACE_UNWIND_FRAME_TEXT + mapping->name_len;
		if (text > MAX_TEXT)
			break;

		file = mapping->name_len ? add_name(locations, mapping) : 0;
		if (mapping->name_len && !file)
			break;
		locations->files[i] = file;
		locations->offsets[i] = file ? ips[i] - mapping->start + mapping->offset : 0;
	}
	return i;
}

/* Copies @len bytes to *@pos in the entry's data, and returns their __data_loc. */
static u32 put_data(struct user_unwind_stack_entry *entry, size_t *pos, const void *src,
		    size_t len)
{
	u32 loc = len << 16 | (offsetof(struct user_unwind_stack_entry, data) + *pos);

	if (len)
		memcpy(entry->data + *pos, src, len);
	*pos += len;
	return loc;
}

static size_t interp_size(const struct part *part)
{
	return part->interp && !part->nr ? struct_size(part->interp, frames, part->interp_nr) : 0;
}

static void put_interp(struct user_unwind_stack_entry *entry, size_t *pos, const struct part *part)
{
	struct unwind_interp_stack *interp = (void *)entry->data + *pos;

	entry->interp = interp_size(part) << 16 | ((void *)interp - (void *)entry);
	entry->interp_first = part->interp_first;
	entry->interp_depth = part->interp ? part->interp->nr : 0;
	if (!interp_size(part))
		return;
	*interp = *part->interp;
	interp->nr = part->interp_nr;
	memcpy(interp->frames, part->interp->frames + part->interp_first,
	       flex_array_size(interp, frames, part->interp_nr));
	*pos += interp_size(part);
}

static size_t part_size(const struct part *part)
{
	size_t size = part->nr * sizeof(long) + 1;

	size += interp_size(part);
	if (part->locations)
		size += part->nr * (sizeof(u64) + sizeof(u8)) + part->locations->names_len;
	return struct_size_t(struct user_unwind_stack_entry, data, size);
}

static void fill_entry(struct user_unwind_stack_entry *entry, const struct part *part)
{
	const struct locations *locations = part->locations;
	const struct unwind_stack *stack = part->stack;
	size_t names_len = locations ? locations->names_len : 0;
	size_t nr_located = locations ? part->nr : 0;
	size_t pos = 0;

	tracing_generic_entry_update(&entry->ent, TRACE_USER_UNWIND_STACK, tracing_gen_ctx());
	entry->ent.pid = stack->task->pid;
	entry->cookie = stack->cookie;
	entry->first = part->first;
	entry->depth = stack->nr;
	entry->status = unwind_stack_status(stack, stack->nr);
	entry->syscall = stack->regs && syscall_get_nr(stack->task, stack->regs) >= 0;
	entry->stack = put_data(entry, &pos, stack->ips + part->first, part->nr * sizeof(long));
	put_interp(entry, &pos, part);
	entry->offsets = put_data(entry, &pos, locations ? locations->offsets : NULL,
				  nr_located * sizeof(u64));
	entry->files = put_data(entry, &pos, locations ? locations->files : NULL, nr_located);
	entry->names = put_data(entry, &pos, names_len ? locations->names : "", names_len + 1);
}

/*
 * The sub-buffers that must be free before a write to a stopped trace: the one being filled, one
 * for this event, and one for an event that an interrupt may write meanwhile.
 */
#define PAGES_NEEDED	3

/* Tells whether an event can be written on this CPU without overwriting an older one. */
static bool has_room(struct trace_buffer *buffer)
{
	int cpu = smp_processor_id();
	unsigned long size = ring_buffer_size(buffer, cpu);

	return size && (ring_buffer_empty_cpu(buffer, cpu) ||
			ring_buffer_nr_dirty_pages(buffer, cpu) + PAGES_NEEDED <=
			size / ring_buffer_subbuf_size_get(buffer));
}

static void write_here(void *arg)
{
	struct ring_buffer_event *event = NULL;
	struct write *write = arg;

	if (write->buffer == trace_unwind_buffer(write->tr, false))
		event = ring_buffer_lock_reserve(write->buffer, write->size);
	/* Tracing may be off by now, but the events that need this stack are in the trace. */
	if (!event && has_room(write->buffer))
		event = ring_buffer_lock_reserve_stopped(write->buffer, write->size);
	if (!event)
		return;

	if (write->item)
		memcpy(ring_buffer_event_data(event), &write->item->entry, write->size);
	else
		fill_entry(ring_buffer_event_data(event), write->part);
	trace_buffer_unlock_commit_nostack(write->buffer, event);
	write->done = true;
}

/*
 * Writes on @cpu, if that is not negative, and is online and traced.  Otherwise writes on this
 * CPU, or on any traced CPU if tracing_cpumask excludes this one.
 */
static bool write_on_traced_cpu(struct write *write, int cpu)
{
	const struct cpumask *traced = write->tr->tracing_cpumask;

	if (cpu >= 0 && cpumask_test_cpu(cpu, traced) &&
	    !smp_call_function_single(cpu, write_here, write, 1))
		return write->done;

	guard(preempt_notrace)();
	if (cpumask_test_cpu(smp_processor_id(), traced))
		write_here(write);
	else
		smp_call_function_any(traced, write_here, write, 1);
	return write->done;
}

/**
 * trace_unwind_write_overflow - copy a stack from the overflow list to a ring buffer
 * @tr: The instance.
 * @buffer: The instance's main buffer or its snapshot.
 * @item: The stack.  It stays on the list.
 *
 * Context: Task context, with interrupts on, since the write may need an IPI.
 * Return: true if the buffer had room.
 */
bool trace_unwind_write_overflow(struct trace_array *tr, struct trace_buffer *buffer,
				 const struct trace_unwind_overflow *item)
{
	struct write write = { .tr = tr, .buffer = buffer, .item = item, .size = item->size };

	return write_on_traced_cpu(&write, item->cpu);
}

static bool write_part(struct trace_array *tr, const struct part *part)
{
	struct write write = {
		.tr = tr,
		.buffer = trace_unwind_buffer(tr, false),
		.part = part,
		.size = part_size(part),
	};

	/*
	 * Write a collected stack on the CPU that has its cookie.  On the collector's CPU, the
	 * stacks of many sleeping tasks would crowd out that CPU's events.
	 */
	return write_on_traced_cpu(&write, part->stack->task == current ? -1 : part->stack->cpu);
}

static bool keep_part(struct trace_unwind *unwind, const struct part *part, bool snapshot)
{
	struct trace_unwind_overflow *item = trace_unwind_overflow_alloc(part_size(part));
	struct trace_buffer *buffer = trace_unwind_buffer(unwind->tr, snapshot);

	if (!item)
		return false;
	item->generation = trace_unwind_generation(unwind, snapshot);
	item->cpu = part->stack->cpu;
	item->time = ring_buffer_time_stamp(buffer);
	ring_buffer_normalize_time_stamp(buffer, item->cpu, &item->time);
	fill_entry(&item->entry, part);
	trace_unwind_overflow_add(unwind, item);
	return true;
}

/*
 * Writes the interpreter's frames, as further parts after those with the native frames.
 * @overflow is true if the parts must go to the overflow list.
 */
static void record_interp(struct trace_unwind *unwind, struct part *part, bool snapshot,
			  bool overflow)
{
	part->locations = NULL;
	part->nr = 0;
	do {
		part->interp_nr = min_t(u64, part->interp->nr - part->interp_first,
					MAX_INTERP_FRAMES);
		overflow = overflow || !write_part(unwind->tr, part);
		if (overflow && !keep_part(unwind, part, snapshot))
			break;
		part->interp_first += part->interp_nr;
	} while (part->interp_first < part->interp->nr);
}

/**
 * trace_unwind_record_stack - write a user stack to an instance
 * @unwind: The instance.
 * @stack: The stack.
 * @snapshot: The stack is for the snapshot, not for the main buffer.
 *
 * Older events are overwritten only while tracing is on.  What does not fit goes to the
 * overflow list.  If there is no memory for finding the frames' files, only their addresses
 * are written.
 *
 * Context: As for &unwind_tracer.deliver.  Neither sleeps nor faults.
 */
void trace_unwind_record_stack(struct trace_unwind *unwind, const struct unwind_stack *stack,
			       bool snapshot)
{
	struct locations *locations __free(kfree) = NULL;
	struct mapping *mapping __free(kfree) = NULL;
	struct part part = { .stack = stack };
	bool overflow = snapshot;

	if (stack->mm && unwind->tr->trace_flags & TRACE_ITER(SYM_USEROBJ)) {
		locations = kmalloc(sizeof(*locations), GFP_NOWAIT);
		mapping = kzalloc(sizeof(*mapping), GFP_NOWAIT);
		if (mapping)
			part.locations = locations;
	}

	if (stack->nr)
		part.interp = unwind_interp_frames(stack, READ_ONCE(unwind->name_queue));

	/* An empty stack is written too: its status says why it is empty. */
	do {
		part.nr = min(stack->nr - part.first, MAX_FRAMES);
		if (part.locations)
			part.nr = locate_frames(&part, mapping);
		/*
		 * Once one part is in the overflow list, the rest must follow it to stay in
		 * order.
		 */
		overflow = overflow || !write_part(unwind->tr, &part);
		if (overflow && !keep_part(unwind, &part, snapshot))
			break;
		part.first += part.nr;
	} while (part.first < stack->nr);

	if (part.interp && part.first == stack->nr)
		record_interp(unwind, &part, snapshot, overflow);
}

/**
 * trace_unwind_record_cookie - write a cookie to an instance
 * @tr: The instance.
 * @cookie: The cookie.
 * @type: The value for &user_unwind_cookie_entry.event.
 * @trace_ctx: The context flags of the event that the cookie follows.
 *
 * Context: Any.
 * Return: true if the cookie was written.
 */
bool trace_unwind_record_cookie(struct trace_array *tr, u64 cookie, u16 type,
				unsigned int trace_ctx)
{
	struct trace_buffer *buffer = tr->array_buffer.buffer;
	struct user_unwind_cookie_entry *entry;
	struct ring_buffer_event *event;

	event = trace_buffer_lock_reserve(buffer, TRACE_USER_UNWIND_COOKIE, sizeof(*entry),
					  trace_ctx);
	if (!event)
		return false;
	entry = ring_buffer_event_data(event);
	entry->cookie = cookie;
	entry->event = type;
	trace_buffer_unlock_commit_nostack(buffer, event);
	return true;
}
