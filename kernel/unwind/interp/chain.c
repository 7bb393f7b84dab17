// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a thread's chain of frames in an interpreter, and following it.  Each frame is also
 * "placed": it gets the index of the native frame that is executing it, so that a tool can
 * merge the two stacks.
 *
 * The thread runs no user code during the walk, so its own frames do not change.  But other
 * threads can change the interpreter's list of thread states at any time.  None of this memory
 * is trusted: any pointer can be invalid, and any list can contain a cycle.
 *
 * Functions here return 0, or the &enum unwind_user_end that says why frames are missing.
 */
#include <linux/log2.h>
#include <linux/overflow.h>
#include <linux/slab.h>

#include "chain.h"
#include "function.h"
#include "queue.h"

/* The most list elements that one search for a thread's state visits */
#define MAX_STATES	65536
/*
 * How often to try the search for a thread's state.  A try can fail by chance, if it reaches a
 * list element that another thread has just freed.
 */
#define MAX_SEARCHES	3
/* The most frames and activation records that one walk visits, reported or not */
#define MAX_STEPS	32768

#define NOWHERE		((u64)UNWIND_INTERP_NOWHERE << 32)

/**
 * struct chain - the state of one walk of an interpreter's frames
 * @query: The thread and the interpreter whose frames are wanted.
 * @layout: The supplier's description of the interpreter.
 * @output: Holds the frames that have been found so far.
 * @sent: The ids of the functions that are already in, or have been through, the name queue.
 * @nr: How many frames @output has.
 * @nr_placed: The frames before this index have had their native frame looked up.
 * @next_native: The index at which the search for the next native frame starts.
 * @steps_left: What is left of %MAX_STEPS.
 * @full: Why @output takes no more frames, or 0.  Even then the walk continues until it has
 *	found the native frame for the last frame in @output.
 * @activation: The activation record of the present frame, for %UNWIND_INTERP_PLACE_BY_LIST.
 * @outer: The next record outwards, or 0.
 * @outer_frame: The frame that @outer points to.
 * @functions: The state for computing function ids, which includes the access to memory.
 */
struct chain {
	const struct interp_query		*query;
	const struct unwind_interp_layout	*layout;
	struct interp_output			*output;
	const struct interp_sent		*sent;
	unsigned int				nr;
	unsigned int				nr_placed;
	unsigned int				next_native;
	unsigned int				steps_left;
	int					full;
	u64					activation;
	u64					outer;
	u64					outer_frame;
	struct interp_functions			functions;
};

/*
 * The fields of one interpreter frame.  @function is 0 if the layout says to skip the frame.
 * @id is 0 if the function could not be identified.
 */
struct frame {
	u64	next;
	u64	kind;
	u64	function;
	u64	id;
	u64	position;
};

static bool read_word(struct chain *chain, unsigned long addr, u64 *word)
{
	return interp_read(&chain->functions.memory, addr, word);
}

static __always_inline bool load_position(struct chain *chain, bool direct, u64 addr,
					  struct frame *frame)
{
	const struct unwind_interp_layout *layout = chain->layout;
	struct interp_memory *memory = &chain->functions.memory;
	u64 index, origin = frame->function + layout->code;

	if (unlikely(layout->origin == UNWIND_INTERP_ORIGIN_TABLE) &&
	    (!interp_load_field(memory, direct, &layout->table_index, addr, &index) ||
	     !interp_load(memory, direct, origin, &origin) ||
	     !interp_load(memory, direct, origin + layout->table_start + index * sizeof(u64),
			  &origin)))
		return false;
	if (!interp_load_field(memory, direct, &layout->position, addr, &frame->position))
		return false;
	if (layout->origin != UNWIND_INTERP_ORIGIN_ZERO)
		frame->position -= origin;
	return true;
}

/*
 * Reads the frame at @addr, and returns whether that worked.  If the frame is readable but its
 * position or its function is not, a @direct read fails, so that the caller retries through the
 * reader.  A read through the reader then succeeds, with an id of 0.
 */
static __always_inline bool load_frame(struct chain *chain, bool direct, u64 addr,
				       struct frame *frame)
{
	const struct unwind_interp_layout *layout = chain->layout;
	struct interp_memory *memory = &chain->functions.memory;

	frame->function = 0;
	if (!interp_load(memory, direct, addr + layout->next, &frame->next) ||
	    !interp_load_field(memory, direct, &layout->kind, addr, &frame->kind))
		return false;
	if (frame->kind - layout->first_skipped < layout->nr_skipped)
		return true;
	if (!interp_load_field(memory, direct, &layout->function, addr, &frame->function))
		return false;

	if (!chain->full && load_position(chain, direct, addr, frame) &&
	    interp_identify(&chain->functions, direct, addr, frame->function, &frame->id))
		return true;
	frame->id = 0;
	frame->position = 0;
	return chain->full || !direct;
}

static noinline bool load_frame_by_reader(struct chain *chain, u64 addr, struct frame *frame)
{
	return load_frame(chain, false, addr, frame);
}

static __always_inline bool read_frame(struct chain *chain, u64 addr, struct frame *frame)
{
	bool done = false;

	if (interp_open_window(&chain->functions.memory)) {
		done = load_frame(chain, true, addr, frame);
		interp_close_window(&chain->functions.memory);
	}
	return likely(done) || load_frame_by_reader(chain, addr, frame);
}

static noinline int make_room(struct chain *chain)
{
	struct interp_output *output = chain->output;
	unsigned int room = 2 * output->room;
	struct unwind_interp_stack *stack;

	stack = kvrealloc(output->stack, struct_size(stack, frames, room),
			  interp_gfp(chain->query->reader));
	if (!stack)
		return UNWIND_USER_END_RESOURCES;
	output->stack = stack;
	output->room = room;
	return 0;
}

static __always_inline void add_frame(struct chain *chain, u64 addr, const struct frame *frame)
{
	/* Saturate a position that exceeds 32 bits.  Truncating it could make it look valid. */
	s32 position = frame->position == (s32)frame->position ? frame->position : S32_MAX;

	if (unlikely(chain->nr == chain->query->depth))
		chain->full = UNWIND_USER_END_DEPTH;
	else if (unlikely(chain->nr == chain->output->room && !chain->full))
		chain->full = make_room(chain);
	if (unlikely(chain->full))
		return;

	if (frame->id && unlikely(!interp_was_sent(chain->sent, frame->id)))
		interp_send_function(&chain->functions, chain->query->queue, addr, frame->function,
				     frame->id);
	chain->output->stack->frames[chain->nr++] = (struct unwind_interp_frame) {
		.function = frame->id,
		.where = frame->kind << 48 | NOWHERE | (u32)position,
	};
}

/*
 * Assigns the native frame @index to all the frames that were added since the last call.  If
 * @index is beyond the native stack, those frames keep UNWIND_INTERP_NOWHERE.
 */
static void place_frames(struct chain *chain, unsigned int index)
{
	struct unwind_interp_frame *frames = chain->output->stack->frames;
	unsigned int i;

	chain->next_native = index;
	for (i = chain->nr_placed; i < chain->nr && index < chain->query->native->nr; i++)
		frames[i].where = (frames[i].where & ~NOWHERE) | (u64)index << 32;
	chain->nr_placed = chain->nr;
}

/*
 * Assigns the frames that are not placed yet to the native frame whose part of the stack
 * contains @addr.
 */
static void place_by_address(struct chain *chain, unsigned long addr)
{
	const struct unwind_native *native = chain->query->native;
	unsigned int i;

	if (chain->nr_placed == chain->nr)
		return;
	addr = arch_unwind_user_address(addr);
	for (i = chain->next_native; i + 1 < native->nr; i++) {
		if (addr >= native->sps[i] && addr < native->sps[i + 1])
			break;
	}
	place_frames(chain, i + 1 < native->nr ? i : native->nr);
}

/*
 * Returns the index of the next native frame whose pc is in the interpreter's evaluation loop.
 * If there is none, returns the number of native frames.
 */
static unsigned int next_in_loop(const struct chain *chain)
{
	unsigned long loop = chain->query->interp->anchor + chain->layout->loop;
	const struct unwind_native *native = chain->query->native;
	unsigned int i = min(chain->next_native, native->nr);

	while (i < native->nr && native->ips[i] - loop >= chain->layout->loop_size)
		i++;
	return i;
}

static int place_by_code(struct chain *chain, u64 addr)
{
	u64 is_entry;

	if (!interp_load_field(&chain->functions.memory, false, &chain->layout->entry, addr,
			       &is_entry))
		return UNWIND_USER_END_UNREADABLE;
	if (is_entry) {
		place_frames(chain, next_in_loop(chain));
		chain->next_native++;
	}
	return 0;
}

/*
 * place_by_code() pairs the n-th entry frame with the n-th native frame in the evaluation loop.
 * That is right only if their numbers match, though a truncated native stack may have fewer.
 * If they do not match, this function marks the frames from index @first on as not placed.
 */
static void check_pairs(struct chain *chain, unsigned int first)
{
	struct unwind_interp_frame *frames = chain->output->stack->frames;
	const struct unwind_native *native = chain->query->native;

	if (next_in_loop(chain) == native->nr &&
	    (native->is_cut || chain->next_native <= native->nr))
		return;
	for (; first < chain->nr; first++)
		frames[first].where |= NOWHERE;
}

/* Makes @activation the current activation record, and reads the next record outwards. */
static int enter_activation(struct chain *chain, u64 activation)
{
	const struct unwind_interp_layout *layout = chain->layout;

	chain->activation = activation;
	if (!read_word(chain, activation + layout->activation_next, &chain->outer) ||
	    (chain->outer &&
	     !read_word(chain, chain->outer + layout->activation_frame, &chain->outer_frame)))
		return UNWIND_USER_END_UNREADABLE;
	return 0;
}

/*
 * If the frame at @addr belongs to the next activation record outwards, the current record has
 * no more frames.  Places the current record's frames, moves outwards, and repeats the test.
 */
static int place_by_list(struct chain *chain, u64 addr)
{
	int end = 0;

	while (!end && chain->outer && addr == chain->outer_frame) {
		if (!chain->steps_left)
			return UNWIND_USER_END_RESOURCES;
		chain->steps_left--;
		place_by_address(chain, chain->activation);
		end = enter_activation(chain, chain->outer);
	}
	return end;
}

/* Sets *@addr to the innermost frame of the thread state at @state, or to 0. */
static int find_top(struct chain *chain, u64 state, u64 *addr)
{
	u64 activation;

	chain->outer = 0;
	if (!read_word(chain, state + chain->layout->top, addr))
		return UNWIND_USER_END_UNREADABLE;
	if (chain->layout->place != UNWIND_INTERP_PLACE_BY_LIST || !*addr)
		return 0;

	activation = *addr;
	if (!read_word(chain, activation + chain->layout->activation_frame, addr))
		return UNWIND_USER_END_UNREADABLE;
	return enter_activation(chain, activation) ?: place_by_list(chain, *addr);
}

/* Adds the frames of the thread state at @state. */
static int follow(struct chain *chain, u64 state)
{
	const enum unwind_interp_place place = chain->layout->place;
	unsigned int n, first = chain->nr;
	u64 addr = 0, passed = 0;
	struct frame frame;
	int end;

	chain->nr_placed = first;
	chain->next_native = 0;
	end = find_top(chain, state, &addr);
	/*
	 * Placing the frames takes one pass over the native stack for each thread state.  There
	 * can be many states, so charge that pass to the budget of steps.
	 */
	if (addr)
		chain->steps_left -= min(chain->steps_left, chain->query->native->nr / 8);

	for (n = 1; !end && addr; n++, addr = frame.next) {
		/*
		 * Detect a cycle by Brent's method: remember the 1st, 2nd, 4th, 8th and so on
		 * of the frames.  A cycle eventually returns to the remembered frame.
		 */
		if (unlikely(addr == passed)) {
			chain->nr = first;
			return UNWIND_USER_END_BAD_FRAME;
		}
		if (is_power_of_2(n))
			passed = addr;
		if (unlikely(!chain->steps_left))
			return chain->full ?: UNWIND_USER_END_RESOURCES;
		chain->steps_left--;

		if (!read_frame(chain, addr, &frame))
			return UNWIND_USER_END_UNREADABLE;
		if (frame.function)
			add_frame(chain, addr, &frame);

		if (place == UNWIND_INTERP_PLACE_BY_FRAME && !frame.function)
			place_by_address(chain, addr);
		else if (place == UNWIND_INTERP_PLACE_BY_LIST && frame.next == chain->outer_frame)
			end = place_by_list(chain, frame.next);
		else if (place == UNWIND_INTERP_PLACE_BY_CODE && frame.function)
			end = place_by_code(chain, addr);
		if (unlikely(chain->full) && chain->nr_placed == chain->nr)
			return chain->full;
	}

	if (!end && n > 1 && place == UNWIND_INTERP_PLACE_BY_CODE)
		check_pairs(chain, first);
	/* If an outer activation record remains, the chain of frames has ended too soon. */
	return end ?: chain->full ?: chain->outer ? UNWIND_USER_END_BAD_FRAME : 0;
}

/**
 * struct search - one pass over the states of all threads
 * @tid: The thread whose states are wanted.
 * @left: What is left of %MAX_STATES.
 * @first_only: Stop at the first state that has frames.
 * @matched: A state with the id @tid has been found, even if that state has no frames.
 */
struct search {
	u64		tid;
	unsigned int	left;
	bool		first_only;
	bool		matched;
};

/* Searches the list of thread states in @owner, and adds the frames of those that match. */
static int search_list(struct chain *chain, struct search *search, u64 owner)
{
	const struct unwind_interp_layout *layout = chain->layout;
	const struct unwind_interp_list *list = &layout->lists[layout->nr_lists - 1];
	u64 tid, state, link = owner + list->first;
	int end;

	for (; search->left; search->left--, link = state + list->next) {
		if (!read_word(chain, link, &state) ||
		    (state && !read_word(chain, state + layout->tid, &tid)))
			return UNWIND_USER_END_UNREADABLE;
		if (!state)
			return 0;
		if (tid != search->tid)
			continue;

		/* The state for a new thread can have the id of its creator, but has no frames. */
		search->matched = true;
		end = follow(chain, state);
		if (search->first_only && chain->nr)
			chain->output->state = state;
		if (end || (search->first_only && chain->nr))
			return end;
	}
	return UNWIND_USER_END_RESOURCES;
}

/*
 * Calls search_list() for @owner and for each owner after it.  A thread can have frames in
 * several of the lists, as with Python's subinterpreters.
 */
static int search_lists(struct chain *chain, struct search *search, u64 owner)
{
	int end;

	while (owner && search->left) {
		search->left--;
		end = search_list(chain, search, owner);
		if (end || search->first_only)
			return end;
		if (!read_word(chain, owner + chain->layout->lists[0].next, &owner))
			return UNWIND_USER_END_UNREADABLE;
	}
	return owner ? UNWIND_USER_END_RESOURCES : 0;
}

static void start_over(struct chain *chain)
{
	chain->nr = 0;
	chain->full = 0;
}

/*
 * Tries the thread state that the previous walk found, to avoid a search.  If that state still
 * belongs to the thread and has frames, adds the frames, sets *@end and returns true.
 */
static bool follow_last_state(struct chain *chain, int *end)
{
	u64 tid, state = chain->output->state;

	if (!state || !read_word(chain, state + chain->layout->tid, &tid) ||
	    tid != chain->query->tid)
		return false;
	*end = follow(chain, state);
	if (chain->nr && (!*end || *end == chain->full))
		return true;
	start_over(chain);
	return false;
}

static int follow_thread(struct chain *chain)
{
	const struct unwind_interp_layout *layout = chain->layout;
	struct search search = { .tid = chain->query->tid, .left = MAX_STATES };
	u64 second = 0, owner = chain->query->interp->anchor;
	int end;

	if (!layout->nr_lists)
		return follow(chain, owner);
	if (layout->nr_lists == UNWIND_INTERP_MAX_LISTS &&
	    (!read_word(chain, owner + layout->lists[0].first, &owner) ||
	     (owner && !read_word(chain, owner + layout->lists[0].next, &second))))
		return UNWIND_USER_END_UNREADABLE;

	search.first_only = !second;
	if (search.first_only && follow_last_state(chain, &end))
		return end;
	chain->output->state = 0;
	end = search_lists(chain, &search, owner);
	if (end || search.matched || !chain->query->parent_tid)
		return end;
	search.tid = chain->query->parent_tid;
	return search_lists(chain, &search, owner);
}

/**
 * interp_follow_chains - get the frames that a thread has in an interpreter
 * @query: The thread and the interpreter.
 * @output: Receives the frames.  All the other fields of @output->stack are set too.
 *
 * Context: That of the query's reader, which must not be atomic.
 */
void interp_follow_chains(const struct interp_query *query, struct interp_output *output)
{
	struct chain chain __uninitialized;
	int tries = 0, end;

	chain.query = query;
	chain.layout = &query->interp->layout;
	chain.output = output;
	chain.sent = interp_queue_sent(query->queue);
	chain.steps_left = MAX_STEPS;
	chain.outer_frame = 0;
	do {
		interp_functions_init(&chain.functions, query->reader, query->interp);
		start_over(&chain);
		end = follow_thread(&chain);
	} while (end == UNWIND_USER_END_UNREADABLE && !chain.nr && ++tries < MAX_SEARCHES);

	output->stack->tag = chain.layout->tag;
	output->stack->text_start = query->interp->text_start;
	output->stack->text_end = query->interp->text_end;
	output->stack->status = end ?: UNWIND_USER_END_OUTERMOST;
	output->stack->nr = chain.nr;
}
