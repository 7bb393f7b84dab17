// SPDX-License-Identifier: GPL-2.0
/* The result of a task's last walk, kept so that all tracers share one walk for a cookie. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "../interp/interp.h"
#include "../stats.h"
#include "buffer.h"

/*
 * A new buffer has this many bytes, enough for over 50 frames.  It doubles as needed, up to 64 KiB.
 */
#define FIRST_SIZE	512

/**
 * struct unwind_buffer - one walk's result
 * @cookie: Identifies the state of the user registers from which the walk began.
 * @size: The size of the allocation, in bytes.
 * @nr: How many frames @ips has.
 * @nr_sure: How many frames come before the first that is not proven.
 * @end: Why the walk ended.
 * @has_sps: @interp has the stack pointer of each frame.
 * @interp: The frames of an interpreter that go with these.
 * @ips: The frames.
 */
struct unwind_buffer {
	u64			cookie;
	size_t			size;
	unsigned int		nr;
	unsigned int		nr_sure;
	enum unwind_user_end	end;
	bool			has_sps;
	struct unwind_interp_thread interp;
	unsigned long		ips[];
};

/*
 * An empty stack, shared by all exiting tasks that gave up their mm without walking their stack
 * first.  It is never written or freed.
 */
static struct unwind_buffer unwalked = { .end = UNWIND_USER_END_UNREADABLE };

/* The output of a walk in progress.  @buffer is enlarged on demand, up to @depth frames. */
struct filler {
	struct unwind_trace	trace;
	struct unwind_buffer	*buffer;
	unsigned int		depth;
	gfp_t			gfp;
};

static size_t room_of(const struct unwind_buffer *buffer)
{
	return (buffer->size - sizeof(*buffer)) / sizeof(*buffer->ips);
}

static void use_buffer(struct filler *filler, struct unwind_buffer *buffer)
{
	filler->buffer = buffer;
	filler->trace.ips = buffer->ips;
	filler->trace.room = min_t(size_t, room_of(buffer), filler->depth);
	filler->trace.sps = unwind_interp_sps(&buffer->interp, filler->trace.room);
	filler->trace.names = unwind_interp_names(&buffer->interp);
}

static bool resize(struct filler *filler, size_t size)
{
	struct unwind_buffer *buffer;

	/* kvrealloc() frees the old buffer, and freeing a vmalloc area may sleep. */
	if (is_vmalloc_addr(filler->buffer) && !gfpflags_allow_blocking(filler->gfp))
		return false;
	buffer = kvrealloc(filler->buffer, size, filler->gfp);
	if (!buffer)
		return false;
	if (!filler->buffer)
		memset(&buffer->interp, 0, sizeof(buffer->interp));
	buffer->size = size;
	use_buffer(filler, buffer);
	return true;
}

static int make_room(struct unwind_trace *trace)
{
	struct filler *filler = container_of(trace, struct filler, trace);

	if (trace->nr == filler->depth)
		return UNWIND_USER_END_DEPTH;
	return resize(filler, 2 * filler->buffer->size) ? 0 : UNWIND_USER_END_RESOURCES;
}

/*
 * Walks the stack for @cookie into *@buffer, up to @depth frames, unless the buffer already has
 * that result.  *@buffer starts as NULL, and stays NULL if there is no memory.  @regs is NULL
 * during exec, when the old program is gone and the new one has not started.
 */
void unwind_buffer_fill(struct unwind_buffer **buffer, u64 cookie, unsigned int depth,
			struct unwind_reader *reader, const struct pt_regs *regs, bool trust_fp)
{
	struct filler filler = {
		.trace.make_room = make_room,
		.trace.trust_fp = trust_fp,
		.trace.back_chain = trust_fp,
		.depth = depth,
		/* A truncated stack is better than an OOM kill of the traced program. */
		.gfp = __GFP_ACCOUNT | __GFP_NOWARN |
		       (unwind_may_sleep(reader) ? GFP_KERNEL | __GFP_RETRY_MAYFAIL : GFP_NOWAIT),
	};
	enum unwind_user_end end = UNWIND_USER_END_RESOURCES;
	struct unwind_buffer *last = *buffer;

	if (last && last->cookie == cookie &&
	    (last->end != UNWIND_USER_END_DEPTH || last->nr >= depth))
		return;

	if (last)
		use_buffer(&filler, last);
	if (last || resize(&filler, FIRST_SIZE)) {
		if (filler.trace.names) {
			filler.trace.names->nr = 0;
			filler.trace.names->status = 0;
		}
		end = regs ? unwind_user_walk(reader, regs, &filler.trace) : UNWIND_USER_END_EXEC;
		last = filler.buffer;
		last->cookie = cookie;
		last->nr = filler.trace.nr;
		last->nr_sure = filler.trace.nr_sure;
		last->end = end;
		last->has_sps = filler.trace.sps;
		if (filler.trace.names && (filler.trace.names->nr || filler.trace.names->status))
			unwind_interp_add_names(&last->interp, reader, cookie);
		*buffer = last;
		if (last->nr_sure < last->nr)
			unwind_count(UNWIND_STAT_GUESSED);
	}

	unwind_count(UNWIND_STAT_WALKS);
	unwind_count(UNWIND_STAT_WALKS + end);
}

/*
 * Adds the frames of an interpreter to *@buffer, which unwind_buffer_fill() has just filled with
 * the same other arguments.  @wanted is as for unwind_interp_follow().
 */
void unwind_buffer_add_interp(struct unwind_buffer **buffer, u64 wanted, unsigned int depth,
			      struct unwind_reader *reader, const struct pt_regs *regs,
			      bool trust_fp)
{
	struct unwind_buffer *last = *buffer;
	struct unwind_native native;

	if (!wanted || !last || !last->nr)
		return;
	native.cookie = last->cookie;

	/*
	 * The stack pointer of each native frame is needed below, but a walk records those only
	 * if an array for them already exists and is large enough.  It does not exist the first
	 * time that this function runs for a thread, and is too small after the buffer has
	 * grown.  In those cases, allocate the array and walk the stack again.
	 */
	if (!last->has_sps && unwind_interp_reserve(&last->interp, reader, room_of(last))) {
		depth = max(depth, last->nr);
		last->cookie = 0;
		unwind_buffer_fill(buffer, native.cookie, depth, reader, regs, trust_fp);
		last = *buffer;
	}
	native.ips = last->ips;
	native.sps = last->has_sps ? unwind_interp_sps(&last->interp, last->nr) : NULL;
	native.nr = last->nr;
	native.is_cut = last->end != UNWIND_USER_END_OUTERMOST;
	unwind_interp_follow(&last->interp, reader, &native, wanted, depth);
	unwind_interp_add_names(&last->interp, reader, native.cookie);
}

/*
 * Fills in the frames and the end reason of @stack, which has no frames yet, from @buffer.  The
 * frames are not copied.  The result looks as if the walk had been limited to @depth frames.
 */
void unwind_buffer_view(const struct unwind_buffer *buffer, unsigned int depth,
			struct unwind_stack *stack)
{
	if (!buffer) {
		stack->end = UNWIND_USER_END_RESOURCES;
		return;
	}

	stack->ips = buffer->ips;
	stack->interp = &buffer->interp;
	stack->nr = min(buffer->nr, depth);
	stack->nr_sure = buffer->nr_sure;
	stack->end = stack->nr < buffer->nr ? UNWIND_USER_END_DEPTH : buffer->end;
}

/* Makes *@buffer an empty stack that is marked as unreadable.  It must not be filled again. */
void unwind_buffer_give_up(struct unwind_buffer **buffer)
{
	unwind_buffer_free(*buffer);
	*buffer = &unwalked;
}

/* Returns an empty buffer that has room for any stack, or NULL. */
struct unwind_buffer *unwind_buffer_alloc(void)
{
	size_t size = struct_size_t(struct unwind_buffer, ips, UNWIND_MAX_DEPTH);
	struct unwind_buffer *buffer = kvmalloc(size, GFP_KERNEL_ACCOUNT);

	if (buffer)
		*buffer = (struct unwind_buffer) { .size = size };
	return buffer;
}

/*
 * Copies the stack in @from to @to, which must come from unwind_buffer_alloc() so that any
 * stack fits.  If @from is NULL, @to is left with no frames and no cookie.
 */
void unwind_buffer_copy(struct unwind_buffer *to, const struct unwind_buffer *from)
{
	struct unwind_interp_thread interp = to->interp;
	size_t size = to->size;

	*to = from ? *from : (struct unwind_buffer) { .end = UNWIND_USER_END_RESOURCES };
	to->size = size;
	to->has_sps = false;
	to->interp = interp;
	unwind_interp_not_copied(&to->interp, from ? &from->interp : NULL, to->cookie);
	if (from)
		memcpy(to->ips, from->ips, flex_array_size(from, ips, from->nr));
}

void unwind_buffer_free(struct unwind_buffer *buffer)
{
	if (!buffer || buffer == &unwalked)
		return;
	unwind_interp_thread_exit(&buffer->interp);
	kvfree(buffer);
}
