// SPDX-License-Identifier: GPL-2.0
/*
 * Puts an interpreter's frames in their places in a native callchain.
 *
 * Interpreter frames are inserted as the callers of the native frame that runs them, which is also
 * where CPython's own perf support puts them.  So the innermost frame of a stack is still the
 * sampled instruction.  Only the functions of generated code replace their native frame.
 */
#include <stdlib.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "functions.h"
#include "interp.h"
#include "util/callchain.h"
#include "util/deferred/status.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/thread.h"

#define MAX_INLINED	256

bool interp__enabled = true;
bool interp__hide;

/*
 * A frame that is to be shown.  @order is its index in the kernel's list.  With @replaces, the
 * native frame with the index @native is not shown.
 */
struct placed {
	u32	native;
	u16	order;
	bool	replaces;
	u64	ip;
};

/**
 * struct merger - the merging of one stack
 * @stack: The interpreter's frames.
 * @native: The native ones.
 * @nr_native: How many of those are kept.
 * @end: Why some of the interpreter's frames are missing, or 0.
 * @is_full: Some frame has not fitted in @frames.
 * @nr: How many of @frames there are.
 * @frames: The interpreter's frames that are kept.
 */
struct merger {
	const struct unwind_interp_stack	*stack;
	const u64				*native;
	size_t					nr_native;
	u8					end;
	bool					is_full;
	size_t					nr;
	struct placed				frames[UNWIND_INTERP_MAX_FRAMES];
};

/* Whether the @size bytes at @stack hold the header and all the frames that it announces */
bool interp_stack__fits(const struct unwind_interp_stack *stack, size_t size)
{
	return size >= sizeof(*stack) && stack->nr <= UNWIND_INTERP_MAX_FRAMES &&
	       stack->nr <= (size - sizeof(*stack)) / sizeof(*stack->frames);
}

static bool is_interpreter(const struct merger *merger, size_t native)
{
	return merger->native[native] >= merger->stack->text_start &&
	       merger->native[native] < merger->stack->text_end;
}

/*
 * Chooses a place for the interpreter frames that the kernel could not match to a native frame.
 * Returns the index of the native frame after which to show them, or @merger->nr_native to leave
 * them out.  @last is the index of the last native frame that has been given interpreter frames.
 */
static size_t place_of_rest(const struct merger *merger, size_t last, bool native_is_cut)
{
	/*
	 * The interpreter's chain of frames is broken, so these entries may not be frames at all.
	 */
	if (merger->end == STACK_END_INTERPRETER)
		return merger->nr_native;
	if (native_is_cut)
		return merger->nr_native - 1;
	if (merger->end != UNWIND_USER_END_DEPTH)
		return merger->nr_native;

	/*
	 * The chain was cut at the depth limit, before the entry that identifies its native frame.
	 * That frame is the next one in the interpreter's code, or one further out.
	 */
	while (last < merger->nr_native && !is_interpreter(merger, last))
		last++;
	return last;
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	return a->native != b->native ? (int)(a->native - b->native) : (int)(a->order - b->order);
}

/*
 * If @frame is in generated code, adds the functions that are shown in its place.  Returns whether
 * @frame has been dealt with, which includes dropping it for lack of room.  *@last is the index of
 * the native frame to which the previous frame belongs, and is updated.  *@in_order is cleared if
 * @frame belongs to a native frame with a lower index.
 */
static bool add_generated(struct merger *merger, const struct unwind_interp_frame *frame,
			  bool *in_order, size_t *last)
{
	size_t native = UNWIND_INTERP_NATIVE(frame->where);
	u64 ips[MAX_INLINED];
	int nr = interp_function__expand(frame, ips, ARRAY_SIZE(ips));

	if (merger->is_full || merger->nr + max(nr, 1) > ARRAY_SIZE(merger->frames)) {
		merger->is_full = true;
		merger->end = UNWIND_USER_END_DEPTH;
		return true;
	}
	if (nr < 0 || native >= merger->nr_native)
		return nr >= 0;
	if (!nr && !merger->end)
		merger->end = STACK_END_INTERPRETER;
	*in_order &= native >= *last;
	*last = native;
	for (int i = 0; i < nr; i++, merger->nr++)
		merger->frames[merger->nr] = (struct placed) { native, merger->nr, true, ips[i] };
	return true;
}

static void place_frames(struct merger *merger, size_t nr, bool native_is_cut)
{
	enum interp_runtime_id runtime = interp_runtime__of(merger->stack->tag);
	size_t last = 0, rest = SIZE_MAX;
	bool in_order = true, lacks = false;

	for (size_t i = 0; i < nr; i++) {
		const struct unwind_interp_frame *frame = &merger->stack->frames[i];
		struct placed placed = { .native = UNWIND_INTERP_NATIVE(frame->where) };

		if (add_generated(merger, frame, &in_order, &last))
			continue;
		placed.order = merger->nr;
		lacks |= !interp_function__address(frame, runtime, &placed.ip);
		if (placed.native >= merger->nr_native) {
			if (rest == SIZE_MAX)
				rest = place_of_rest(merger, last, native_is_cut);
			placed.native = rest;
			lacks |= rest == merger->nr_native;
		}
		if (!placed.ip || placed.native == merger->nr_native)
			continue;
		in_order &= placed.native >= last;
		last = placed.native;
		merger->frames[merger->nr++] = placed;
	}

	/* A thread that runs in several subinterpreters has a chain in each. */
	if (!in_order)
		qsort(merger->frames, merger->nr, sizeof(*merger->frames), compare_placed);
	/* End the stack where the chain was cut, so that it has no gap. */
	if (merger->end == UNWIND_USER_END_DEPTH && merger->nr)
		merger->nr_native = merger->frames[merger->nr - 1].native + 1;
	if (lacks && !merger->end)
		merger->end = STACK_END_INTERPRETER;
}

static size_t interleave(const struct merger *merger, u64 *out)
{
	const struct placed *frame = merger->frames;
	size_t nr = 0;

	for (size_t i = 0; i < merger->nr_native; i++) {
		/* The outermost frame is never hidden, so that all stacks keep a common root. */
		bool hidden = interp__hide && merger->nr && is_interpreter(merger, i) &&
			      i < merger->nr_native - 1;

		if (frame < merger->frames + merger->nr && frame->native == i)
			hidden |= frame->replaces;
		if (!hidden) {
			/*
			 * Consumers treat a stack's first frame as an exact pc.  If hiding frames
			 * has put a return address first, subtract 1 so that it points into the
			 * call.
			 */
			out[nr] = merger->native[i] - (i && !nr);
			nr++;
		}
		for (; frame < merger->frames + merger->nr && frame->native == i; frame++)
			out[nr++] = frame->ip;
	}
	return nr;
}

/**
 * interp_stack__merge - make one user callchain of native frames and an interpreter's
 * @stack: The interpreter's frames, for which interp_stack__fits() is true.
 * @depth: The most of those that are wanted.
 * @native: The native frames.
 * @nr_native: How many there are, at least 1.
 * @out: Gets the callchain.  Must have room for %INTERP_MAX_MERGED, and must not overlap @native.
 * @status: The status of the native stack.  It is changed if the callchain lacks something more.
 *
 * Return: The number of frames in @out.
 */
size_t interp_stack__merge(const struct unwind_interp_stack *stack, u64 depth, const u64 *native,
			   size_t nr_native, u64 *out, u16 *status)
{
	bool native_is_cut = stack_end__is_cut(*status);
	struct merger merger;

	merger.stack = stack;
	merger.native = native;
	merger.nr_native = nr_native;
	merger.is_full = false;
	merger.nr = 0;
	if (stack->nr > depth || stack_end(stack->status) == UNWIND_USER_END_DEPTH)
		merger.end = UNWIND_USER_END_DEPTH;
	else if (stack_end(stack->status) != UNWIND_USER_END_OUTERMOST)
		merger.end = STACK_END_INTERPRETER;
	else
		merger.end = 0;

	place_frames(&merger, min_t(u64, stack->nr, depth), native_is_cut);
	if (merger.end && (!native_is_cut || merger.nr_native < nr_native))
		stack_end__set(status, merger.end);
	return interleave(&merger, out);
}

/*
 * Returns the callee of the entry at index @i > 0 of @chain, which is normally the entry before it.
 * In a file from "perf inject", interpreter frames are enclosed in context markers.  The
 * PERF_CONTEXT_USER that follows them does not begin a new stack, so it is skipped.
 */
u64 callchain__callee(const struct ip_callchain *chain, u64 i)
{
	return chain->ips[i - 1] == PERF_CONTEXT_USER && i > 1 &&
	       interp__is_address(chain->ips[i - 2]) ? chain->ips[i - 2] : chain->ips[i - 1];
}

/*
 * Whether the native frame at @ip is a Python trampoline that duplicates @callee, the frame before
 * it.  With "-X perf", Python calls its evaluation loop through a generated stub for each function,
 * so that native stacks show the function's name.
 */
bool interp__is_stub(struct thread *thread, u64 ip, u64 callee)
{
	const struct symbol *sym;
	const char *name;
	struct map *map;
	bool is_stub;

	if (interp__is_address(ip) || !interp__is_python(callee))
		return false;
	map = maps__find(thread__maps(thread), ip);
	if (!map)
		return false;
	/* "perf inject --jit" gives each stub a file of its own. */
	name = dso__short_name(map__dso(map));
	is_stub = is_perf_pid_map_name(dso__long_name(map__dso(map))) || strstarts(name, "jitted-");
	/*
	 * With --hide-interpreter, other generated code that calls the interpreter also directly
	 * follows a Python frame.  So check the symbol's name.
	 */
	sym = is_stub ? map__find_symbol(map, map__map_ip(map, ip)) : NULL;
	if (is_stub)
		is_stub = sym ? strstarts(sym->name, "py::") : !interp__hide;
	map__put(map);
	return is_stub;
}
