// SPDX-License-Identifier: GPL-2.0
/*
 * The frames that one thread has in an interpreter.  All tracers share one walk of the native
 * stack, but the interpreter's frames are read separately for each name queue, since each
 * supplier has its own layout and its own function ids.
 */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/unwind_deferred.h>

#include "chain.h"
#include "memory.h"
#include "queue.h"

/* The frames that a new result has room for.  With the header, they fit in 512 bytes. */
#define FIRST_ROOM	29

/**
 * struct interp_result - the last frames of a thread, for one name queue
 * @next: The next in &unwind_interp_thread.results.
 * @queue: The id of the queue.
 * @cookie: The cookie that the frames are for.
 * @key: The first hash key of the interpreter in which @output.state was found.  It is random,
 *	and so shows whether a later walk is in the same interpreter.
 * @nr_chain: How many of the frames are the interpreter's.  Those of generated code follow.
 * @followed: The interpreter has been looked at for @cookie.
 * @output: The frames.
 */
struct interp_result {
	struct interp_result	*next;
	u64			queue;
	u64			cookie;
	u64			key;
	unsigned int		nr_chain;
	bool			followed;
	struct interp_output	output;
};

static const struct unwind_interp_stack no_memory = { .status = UNWIND_USER_END_RESOURCES };

/* Makes room for the stack pointers of @nr native frames.  Returns whether there is room now. */
bool unwind_interp_reserve(struct unwind_interp_thread *thread, struct unwind_reader *reader,
			   unsigned int nr)
{
	if (thread->nr_sps >= nr)
		return true;
	kvfree(thread->sps);
	thread->sps = kvmalloc_array(nr, sizeof(*thread->sps), interp_gfp(reader));
	thread->nr_sps = thread->sps ? nr : 0;
	return thread->sps;
}

/* Frees what @thread holds.  May sleep. */
void unwind_interp_thread_exit(struct unwind_interp_thread *thread)
{
	struct interp_result *result;

	while ((result = thread->results)) {
		thread->results = result->next;
		kvfree(result->output.stack);
		kfree(result);
	}
	kvfree(thread->sps);
	kvfree(thread->names.frames);
}

static struct interp_result *find_result(const struct unwind_interp_thread *thread, u64 queue)
{
	struct interp_result *result = thread->results;

	while (result && result->queue != queue)
		result = result->next;
	return result;
}

/*
 * Finds a result structure for @queue, which does not have one yet.  Reuses a structure whose
 * frames are for another cookie than @cookie, or else allocates one.  Returns NULL if memory is
 * short.
 */
static struct interp_result *take_result(struct unwind_interp_thread *thread, u64 queue, u64 cookie,
					 gfp_t gfp)
{
	struct interp_result *result = thread->results;
	struct unwind_interp_stack *stack;

	while (result && result->cookie == cookie)
		result = result->next;
	if (!result) {
		result = kzalloc(sizeof(*result), gfp);
		stack = kmalloc(struct_size(stack, frames, FIRST_ROOM), gfp);
		if (!result || !stack) {
			kfree(result);
			kfree(stack);
			return NULL;
		}
		result->output.stack = stack;
		result->output.room = FIRST_ROOM;
		result->next = thread->results;
		thread->results = result;
	}
	result->queue = queue;
	return result;
}

static pid_t own_tid(struct task_struct *task)
{
	return task_pid_nr_ns(task, task_active_pid_ns(task));
}

/*
 * Sets the thread ids in @query.  Returns false if the thread cannot have frames in the
 * interpreter.
 */
static bool identify_thread(struct interp_query *query)
{
	struct task_struct *task = query->reader->task;

	guard(rcu)();
	if (!pid_alive(task))
		return false;
	query->tid = own_tid(task);
	if (!thread_group_leader(task))
		return query->interp->layout.nr_lists;
	if (READ_ONCE(task->flags) & PF_FORKNOEXEC)
		query->parent_tid = own_tid(rcu_dereference(task->real_parent));
	return true;
}

static bool is_current(const struct interp_result *result, u64 cookie, unsigned int depth)
{
	const struct unwind_interp_stack *stack = result->output.stack;

	return result->cookie == cookie && result->followed &&
	       (stack->status != UNWIND_USER_END_DEPTH || stack->nr >= depth);
}

static void follow_for_queue(struct unwind_interp_thread *thread, struct interp_query *query)
{
	u64 cookie = query->native->cookie, queue = interp_queue_id(query->queue);
	struct interp_result *result = find_result(thread, queue);
	struct unwind_interp *interp;

	if (result && is_current(result, cookie, query->depth))
		return;
	interp = interp_get(query->reader->mm, queue, query->native);
	if (!interp)
		return;
	query->interp = interp;
	if (!identify_thread(query))
		goto put;

	result = result ?: take_result(thread, queue, cookie, interp_gfp(query->reader));
	if (!result || !query->native->sps) {
		thread->failed = cookie;
		goto put;
	}
	if (result->key != interp->keys[0])
		result->output.state = 0;
	result->key = interp->keys[0];
	result->cookie = cookie;
	interp_follow_chains(query, &result->output);
	result->nr_chain = result->output.stack->nr;
	result->followed = true;
put:
	interp_put(interp);
}

/**
 * unwind_interp_follow - add the frames of an interpreter to a native stack
 * @thread: Keeps the frames for unwind_interp_frames().
 * @reader: The reader of the native walk.  It must not be atomic.
 * @native: The native stack.
 * @wanted: The id of the name queue that the frames are for, or %UNWIND_INTERP_ANY_QUEUE.
 * @depth: The most frames that are wanted.
 *
 * This does nothing for a queue that has its frames for the cookie already, or whose supplier may
 * not read the process's memory.
 *
 * Context: That of @reader.  The thread must not run user code meanwhile.
 */
void unwind_interp_follow(struct unwind_interp_thread *thread, struct unwind_reader *reader,
			  const struct unwind_native *native, u64 wanted, unsigned int depth)
{
	struct interp_query query = {
		.reader = reader,
		.native = native,
		.depth = min(depth, UNWIND_INTERP_MAX_FRAMES),
	};
	u64 id = wanted == UNWIND_INTERP_ANY_QUEUE ? 0 : wanted - 1;

	while (id != wanted && (query.queue = interp_next_queue(reader->mm, id, wanted))) {
		id = interp_queue_id(query.queue);
		follow_for_queue(thread, &query);
		interp_queue_put(query.queue);
	}
}

/*
 * Makes room for one more entry in @names.  On failure, stores the reason in @names->status and
 * returns false.
 */
bool unwind_names_make_room(struct unwind_names *names, struct unwind_reader *reader)
{
	unsigned int room = clamp(2 * names->room, FIRST_ROOM, UNWIND_INTERP_MAX_FRAMES);
	struct unwind_interp_frame *frames = NULL;

	if (names->nr < names->room)
		return true;
	if (room > names->room)
		frames = kvrealloc(names->frames, room * sizeof(*frames), interp_gfp(reader));
	if (!frames) {
		names->status = room > names->room ? UNWIND_USER_END_RESOURCES :
						     UNWIND_USER_END_DEPTH;
		return false;
	}
	names->frames = frames;
	names->room = room;
	return true;
}

/**
 * unwind_interp_add_names - append the names of generated code to the interpreter's frames
 * @thread: Holds the names that the native walk has found.
 * @reader: The reader of the native walk.
 * @cookie: The cookie of the native stack.
 *
 * unwind_interp_frames() then returns both kinds of frame.  unwind_interp_follow() overwrites
 * the combined list, so call this function again after it.
 *
 * Context: That of @reader.
 */
void unwind_interp_add_names(struct unwind_interp_thread *thread, struct unwind_reader *reader,
			     u64 cookie)
{
	const struct unwind_names *names = &thread->names;
	struct unwind_interp_stack *stack;
	struct interp_result *result;
	unsigned int nr;

	if (!names->nr && !names->status)
		return;
	result = find_result(thread, names->queue) ?:
		 take_result(thread, names->queue, cookie, interp_gfp(reader));
	if (!result) {
		thread->failed = cookie;
		return;
	}
	stack = result->output.stack;
	if (result->cookie != cookie || !result->followed) {
		*stack = (struct unwind_interp_stack) { .status = UNWIND_USER_END_OUTERMOST };
		result->cookie = cookie;
		result->nr_chain = 0;
		result->followed = false;
	}

	nr = min(result->nr_chain + names->nr, UNWIND_INTERP_MAX_FRAMES);
	if (nr > result->output.room) {
		stack = kvrealloc(stack, struct_size(stack, frames, 2 * nr), interp_gfp(reader));
		if (!stack) {
			result->output.stack->status = UNWIND_USER_END_RESOURCES;
			return;
		}
		result->output.stack = stack;
		result->output.room = 2 * nr;
	}
	memcpy(stack->frames + result->nr_chain, names->frames,
	       (nr - result->nr_chain) * sizeof(*stack->frames));
	stack->nr = nr;
	if (names->status || nr < result->nr_chain + names->nr)
		stack->status = names->status ?: UNWIND_USER_END_DEPTH;
}

/**
 * unwind_interp_frames - get the frames of an interpreter that go with a stack
 * @stack: The stack that a tracer is being given.
 * @queue: The id of a name queue, from unwind_interp_own_queue(), or 0.  The tracer must have had
 *	that id, or %UNWIND_INTERP_ANY_QUEUE, in &unwind_tracer.name_queue since its request.
 *
 * Each frame has the index of the native frame that runs it.  That index can be @stack->nr or
 * more, since @stack may have been truncated to the tracer's depth.
 *
 * Context: The tracer's callback.  The result is valid until the callback returns.
 * Return: The frames, or NULL if the thread has none and none are missing.
 */
const struct unwind_interp_stack *unwind_interp_frames(const struct unwind_stack *stack, u64 queue)
{
	const struct unwind_interp_stack *frames;
	const struct interp_result *result;

	if (!queue || !stack->interp)
		return NULL;
	result = find_result(stack->interp, queue);
	if (!result || result->cookie != stack->cookie)
		return stack->interp->failed == stack->cookie ? &no_memory : NULL;
	frames = result->output.stack;
	return frames->nr || frames->status != UNWIND_USER_END_OUTERMOST ? frames : NULL;
}
