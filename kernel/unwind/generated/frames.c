// SPDX-License-Identifier: GPL-2.0
/*
 * A walk's frames in generated code.
 *
 * The rule cache cannot hold the rules for generated code, since a block's guards must be
 * checked on every use.  But frames in generated code come in long runs.  So add_known_frames()
 * unwinds as many of them as it can in one loop, under RCU and with direct loads.  It stops at
 * the first frame that needs more than that, and leaves that frame to the walk's general step.
 */
#include <linux/jiffies.h>
#include <linux/nospec.h>
#include <linux/sizes.h>

#include "../access/wait.h"
#include "../interp/interp.h"
#include "../interp/memory.h"
#include "../interp/queue.h"
#include "../side/supplier.h"
#include "../walk/cached.h"
#include "generated.h"
#include "map.h"

/**
 * struct run - the state for consecutive frames in generated code
 * @walk: The walk.
 * @map: The code map, with a reference.
 * @may_wait: The map's supplier lets the walk wait.
 * @queue: The supplier's name queue with a reference, or NULL if the frames get no names.
 * @sent: The ids of the names that have already been put in @queue.
 * @memory: The access to the process's memory.
 */
struct run {
	struct unwind_walk		*walk;
	struct code_map			*map;
	bool				may_wait;
	struct unwind_name_queue	*queue;
	const struct interp_sent	*sent;
	struct interp_memory		memory;
};

/* Returns 0 if all the guards hold, -ESTALE if one does not, or -EFAULT if one cannot be read. */
static __always_inline int check_guards(struct run *run, bool direct,
					const struct code_block *block)
{
	const struct unwind_generated_guard *guard = block->guards;
	const struct unwind_generated_guard *end = guard + block->abi.nr_guards;
	u64 word;

	/* has_valid_arrays() has checked that each guard is at a user address. */
	for (; guard != end; guard++) {
		if (!interp_load_at(&run->memory, direct, round_down(guard->addr, sizeof(word)),
				    &word))
			return -EFAULT;
		if (unlikely(word != guard->value) &&
		    le64_to_cpu((__force __le64)(word ^ guard->value)) >>
		    guard->addr % sizeof(word) * BITS_PER_BYTE)
			return -ESTALE;
	}
	return 0;
}

static __always_inline bool evaluate(struct run *run, bool direct,
				     const struct unwind_generated_expr *expr, u64 *value)
{
	const struct unwind_frame *frame = &run->walk->frame;

	if (!(frame->known & BIT(expr->reg)))
		return false;
	*value = frame->regs[array_index_nospec(expr->reg, UNWIND_NR_REGS)] + expr->offset;
	return !expr->deref || interp_load(&run->memory, direct, *value, value);
}

static __always_inline int charge_guards(struct run *run, const struct code_block *block)
{
	return unwind_charge_work(run->walk->reader, block->abi.nr_guards * sizeof(u64));
}

static __always_inline bool check_directly(struct run *run, const struct code_block *block)
{
	bool valid;

	if (!block || charge_guards(run, block) || !interp_open_window(&run->memory))
		return false;
	valid = !check_guards(run, true, block);
	interp_close_window(&run->memory);
	return valid;
}

static bool evaluate_once(struct run *run, const struct unwind_generated_expr *expr, u64 *value)
{
	bool done = false;

	if (interp_open_window(&run->memory)) {
		done = evaluate(run, true, expr, value);
		interp_close_window(&run->memory);
	}
	return done;
}

/*
 * Returns how far an interpreter's frame has come in @function.  @block describes the
 * interpreter's code, and @saved is the position that is stored in the frame.  At an exact pc,
 * a register may hold a newer position, which is used if it lies within @function.
 */
static __always_inline u64 position_in(const struct unwind_frame *frame,
				       const struct code_block *block,
				       const struct code_block *function, u64 saved)
{
	unsigned int reg = block->abi.position_reg;
	u64 live;

	if (frame->exact && frame->known & BIT(reg)) {
		live = frame->regs[array_index_nospec(reg, UNWIND_NR_REGS)] - function->abi.origin;
		if (live < function->abi.span)
			return live;
	}
	return saved - function->abi.origin;
}

/*
 * Records @name and @position for the last frame of @trace.  A NULL @name records an unknown
 * function.  @trace->names must have room for one more entry.
 */
static __always_inline void add_name(struct unwind_trace *trace,
				     const struct unwind_interp_function *name, u64 position)
{
	struct unwind_names *names = trace->names;

	names->frames[names->nr++] = (struct unwind_interp_frame) {
		.function = name ? name->id : 0,
		.where = (u64)(trace->nr - 1) << 32 | min_t(u64, position, S32_MAX),
	};
}

/*
 * Sets *@name and *@position for a frame in @block.  Returns false if that would need a fault,
 * a request, an allocation or a write to the name queue.  name_frame() handles those cases.
 */
static __always_inline bool find_known_name(struct run *run, const struct code_block *block,
					    const struct unwind_generated_row *row,
					    const struct unwind_interp_function **name,
					    u64 *position)
{
	const struct unwind_frame *frame = &run->walk->frame;
	const struct unwind_names *names = run->walk->trace->names;
	const struct code_block *function;
	u64 addr;

	*name = block->name;
	*position = unwind_code_addr(frame) - block->abi.origin;
	if (unlikely(row->naming)) {
		if (row->naming != UNWIND_GENERATED_BY_FUNCTION ||
		    !evaluate_once(run, &block->abi.function, &addr) ||
		    !evaluate_once(run, &block->abi.position, position))
			return false;
		function = code_blocks_find(&run->map->blocks, addr);
		if (!check_directly(run, function) || !function->name)
			return false;
		*name = function->name;
		*position = position_in(frame, block, function, *position);
	}
	return !*name || (names->nr < names->room && interp_was_sent(run->sent, (*name)->id));
}

/* Adds callers to the trace for as long as they have valid blocks.  Does not sleep. */
static void add_known_frames(struct run *run)
{
	struct unwind_frame *frame = &run->walk->frame;
	struct unwind_trace *trace = run->walk->trace;
	const struct unwind_interp_function *name = NULL;
	const struct unwind_generated_row *row;
	const struct code_block *block, *next;
	u64 cfa, pc, fp, position = 0;
	const struct unwind_reader *reader = run->walk->reader;
	size_t work_left = reader->work_left;
	bool done;

	guard(rcu)();
	block = code_blocks_find(&run->map->blocks, unwind_code_addr(frame));
	if (!check_directly(run, block))
		return;

	/* This loop cannot reschedule, so limit the bytes of guards that it checks. */
	for (; trace->nr < trace->room && work_left - reader->work_left < SZ_128K; block = next) {
		row = code_block_row(block, unwind_code_addr(frame));
		if (!row || row->naming == UNWIND_GENERATED_ASK ||
		    block->abi.flags & UNWIND_GENERATED_INFERRED ||
		    !interp_open_window(&run->memory))
			return;
		done = evaluate(run, true, &row->cfa, &cfa) && evaluate(run, true, &row->ra, &pc) &&
		       evaluate(run, true, &row->fp, &fp);
		interp_close_window(&run->memory);
		if (!done || cfa <= frame->regs[UNWIND_SP])
			return;

		pc = arch_unwind_user_address(pc);
		next = code_blocks_find(&run->map->blocks, pc - 1);
		if ((next != block && !check_directly(run, next)) || !next->abi.nr_rows ||
		    pc >= TASK_SIZE_MAX ||
		    (run->queue && !find_known_name(run, block, row, &name, &position)))
			return;
		if (name)
			add_name(trace, name, position);

		frame->pc = pc;
		frame->regs[UNWIND_SP] = cfa;
		frame->regs[UNWIND_FP] = fp;
		frame->known = BIT(UNWIND_SP) | BIT(UNWIND_FP);
		frame->exact = false;
		if (trace->sps)
			trace->sps[trace->nr] = cfa;
		trace->ips[trace->nr++] = pc;
	}
}

/*
 * Returns the block for @addr with a reference, if there is one and its guards hold.  Otherwise
 * returns NULL, and sets *@ask to whether another answer from the supplier might help.
 */
static struct code_block *get_valid_block(struct run *run, unsigned long addr, bool *ask)
{
	const struct unwind_generated_row *row;
	struct code_block *block;
	int err;

	*ask = true;
	scoped_guard(rcu) {
		block = code_blocks_find(&run->map->blocks, addr);
		row = block ? code_block_row(block, addr) : NULL;
		if (!block || (row && row->naming == UNWIND_GENERATED_ASK) ||
		    !refcount_inc_not_zero(&block->users))
			return NULL;
	}
	run->memory.line_addr = 0;
	err = check_directly(run, block) ? 0 :
	      charge_guards(run, block) ?: check_guards(run, false, block);
	if (!err)
		return block;
	/*
	 * A guard that cannot be read is usually in memory that has been freed.  But the memory
	 * may instead be behind a protection key, and then the supplier would only give the
	 * same answer again.  So ask again only if the block is more than 100 ms old.
	 */
	*ask = err == -ESTALE ||
	       (err == -EFAULT && time_is_before_jiffies(block->made_at + HZ / 10));
	code_block_put(block);
	return NULL;
}

/* As get_valid_block(), but asks the supplier if need be. */
static struct code_block *get_block(struct run *run, unsigned long addr,
				    enum unwind_generated_kind kind)
{
	struct unwind_reader *reader = run->walk->reader;
	bool ask;
	struct code_block *block = get_valid_block(run, addr, &ask);
	struct code_map *map = run->map;
	struct unwind_generated_request request = {
		.addr = addr,
		.start = run->walk->mapping.start,
		.end = run->walk->mapping.end,
		.kind = kind,
	};

	if (block || !ask || !code_requests_add(&map->requests, &request) || !run->may_wait)
		return block;
	if (unwind_is_remote(reader) && !reader->wait_limit_ns) {
		reader->gave_up = true;
		return NULL;
	}
	if (reader->mode != UNWIND_MODE_WAIT_TABLES && !unwind_is_remote(reader))
		return NULL;
	run->may_wait = !unwind_charge_wait(reader) &&
			code_requests_wait(&map->requests, addr, map->supplier, reader);
	return get_valid_block(run, addr, &ask);
}

static bool evaluate_slowly(struct run *run, const struct unwind_generated_expr *expr, u64 *value)
{
	return evaluate_once(run, expr, value) || evaluate(run, false, expr, value);
}

static void send_and_add_name(struct run *run, const struct code_block *block, u64 position)
{
	const struct unwind_interp_function *name = block ? block->name : NULL;
	struct unwind_walk *walk = run->walk;

	if (!unwind_names_make_room(walk->trace->names, walk->reader))
		return;
	if (name && !interp_was_sent(run->sent, name->id))
		interp_queue_add(run->queue, name);
	add_name(walk->trace, name, position);
}

static void name_frame(struct run *run, const struct code_block *block,
		       const struct unwind_generated_row *row)
{
	const struct unwind_frame *frame = &run->walk->frame;
	struct code_block *function = NULL;
	u64 addr, word, position;

	if (!block->name && (!row || row->naming != UNWIND_GENERATED_BY_FUNCTION))
		return;
	if (!row || row->naming == UNWIND_GENERATED_BY_PC) {
		send_and_add_name(run, block, unwind_code_addr(frame) - block->abi.origin);
	} else if (!evaluate_slowly(run, &block->abi.position, &position)) {
		send_and_add_name(run, NULL, 0);
	} else if (row->naming == UNWIND_GENERATED_BY_SAVED_PC) {
		send_and_add_name(run, block, position - 1 - block->abi.origin);
	} else {
		/*
		 * Ask only about an address that can be read.  The supplier needs to read the
		 * object there in order to make the guards for its answer.
		 */
		if (evaluate_slowly(run, &block->abi.function, &addr) &&
		    interp_read(&run->memory, addr, &word))
			function = get_block(run, addr, UNWIND_GENERATED_FUNCTION);
		send_and_add_name(run, function,
				  function ? position_in(frame, block, function, position) : 0);
		if (function)
			code_block_put(function);
	}
}

static struct unwind_expr to_expr(const struct unwind_generated_expr *expr)
{
	return (struct unwind_expr) {
		.base = expr->reg, .offset = expr->offset, .deref = expr->deref,
	};
}

/* Sets the walk's rule for its last frame, and names that frame.  Returns 0 or -ENOENT. */
static int find_rule(struct run *run, bool cacheable)
{
	struct unwind_walk *walk = run->walk;
	unsigned long addr = unwind_code_addr(&walk->frame);
	const struct unwind_generated_row *row;
	struct code_block *block;
	int err = -ENOENT;

	block = get_block(run, addr, walk->frame.exact ? UNWIND_GENERATED_PC :
							 UNWIND_GENERATED_CALL);
	if (!block)
		return -ENOENT;
	/*
	 * A block without guards is the supplier's final answer that it has no rules for these
	 * addresses.  That answer can be cached.
	 */
	if (cacheable && !block->abi.nr_guards)
		walk->lookup.flags |= UNWIND_LOOKUP_CACHEABLE;

	row = code_block_row(block, addr);
	if (run->queue)
		name_frame(run, block, row);
	if (row && row->cfa.reg != UNWIND_GENERATED_NO_REG) {
		walk->lookup.rule = (struct unwind_rule) {
			.cfa = to_expr(&row->cfa),
			.ra = to_expr(&row->ra),
			.saved[0] = to_expr(&row->fp),
			.saved_reg[0] = UNWIND_FP,
			.nr_saved = 1,
		};
		if (block->abi.flags & UNWIND_GENERATED_INFERRED)
			walk->lookup.flags |= UNWIND_LOOKUP_DOUBTFUL;
		err = 0;
	}
	code_block_put(block);
	return err;
}

static void start_naming(struct run *run)
{
	struct unwind_trace *trace = run->walk->trace;

	scoped_guard(rcu) {
		run->queue = trace->names ? rcu_dereference(run->map->supplier->name_queue) : NULL;
		if (run->queue && !interp_queue_tryget(run->queue))
			run->queue = NULL;
	}
	if (!run->queue)
		return;
	run->sent = interp_queue_sent(run->queue);
	unwind_names_resume(trace->names, interp_queue_id(run->queue), trace->nr - 1);
}

/**
 * unwind_generated_find_rule - find a rule for a frame that no table covers
 * @walk: The walk, whose lookup has just failed.
 *
 * This may first add callers of that frame to the trace.  The rule is for the last frame.
 *
 * Context: That of the walk's reader.
 * Return: 0 if @walk->lookup.rule has been set, or -ENOENT.
 */
int unwind_generated_find_rule(struct unwind_walk *walk)
{
	bool wanted, cacheable = walk->lookup.flags & UNWIND_LOOKUP_CACHEABLE;
	unsigned int nr = walk->trace->nr;
	struct run run __uninitialized;
	int err;

	if (!walk->mapping.generated || walk->frame.word_size != sizeof(u64))
		return -ENOENT;
	/*
	 * A memfd that has a side table holds an ordinary program.  An address that its table
	 * does not cover is not generated code.
	 */
	if (walk->mapping.file && walk->tables.side.table)
		return -ENOENT;
	/*
	 * An atomic walk does not use code maps.  A supplier might have a rule, so do not cache
	 * the result that there is none.
	 */
	if (unwind_is_atomic(walk->reader)) {
		walk->lookup.flags &= ~UNWIND_LOOKUP_CACHEABLE;
		return -ENOENT;
	}
	run.map = code_map_get(walk->reader, &wanted, &run.may_wait);
	if (wanted)
		walk->lookup.flags &= ~UNWIND_LOOKUP_CACHEABLE;
	if (!run.map)
		return -ENOENT;

	run.walk = walk;
	interp_memory_init(&run.memory, walk->reader);
	start_naming(&run);
	add_known_frames(&run);
	if (walk->trace->nr != nr)
		walk->lookup.flags = 0;
	/*
	 * add_known_frames() may have ended in another mapping.  Entering that mapping can find
	 * an entry for the last frame in the rule cache.
	 */
	err = unwind_locate(walk) ? -ENOENT : 0;
	if (unwind_cached(walk))
		err = unwind_cached_rule(walk);
	else if (!err)
		err = find_rule(&run, cacheable && walk->trace->nr == nr);

	if (run.queue)
		interp_queue_put(run.queue);
	code_map_put(run.map);
	return err;
}
