// SPDX-License-Identifier: GPL-2.0
/*
 * The fast path: a second implementation of the step, for a run of frames that all have
 * valid cache entries.  A frame costs one hash lookup and one or two loads from the stack.
 *
 * The fast path takes only steps that walk/step.c would take in the same way.  In any doubt
 * it stops, and the general step goes on from there.  A run happens within one user-access
 * window, in which objtool allows no call, so everything here is inline.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include <asm/tlb.h>

#include "../access/window.h"
#include "../walk/stack_base.h"
#include "cache.h"
#include "region.h"

/* The most frames in one run, which bounds the time with user access on and page faults off */
#define MAX_RUN		1024

/* An entry with none of these flags is plain: its rule is from a table, and based on sp. */
#define NOT_PLAIN	(UNWIND_ENTRY_ON_FP | UNWIND_ENTRY_OUTERMOST | UNWIND_ENTRY_GUESS | \
			 UNWIND_ENTRY_SP_LOWER_BOUND)

/*
 * The flags that decide how a step is taken, called the entry's "kind", are all in the low
 * byte.  So advance() can compare the kinds of two entries in one instruction.
 */
static_assert((UNWIND_ENTRY_VALID | UNWIND_ENTRY_DOUBTFUL | UNWIND_ENTRY_EXACT | NOT_PLAIN) < 256);

/**
 * struct run - the state of the fast path, which the compiler keeps in registers
 * @reader: The task, which is current.
 * @cache: The task's cache.
 * @generation: The generation for which regions are valid.
 * @start: The start of the present frame's region, which is valid.
 * @slots: The slots of the hash table that has that region's entries.
 * @mask: A copy of the mask of the same hash table.
 * @scanned: The last region that was found by a scan, not by its page, or NULL.
 * @scanned_addr: The address that @scanned was found for.
 * @trace: Has the frames.  Its count is brought up to date at the end of the run.
 * @ip: Where the next frame goes.
 * @full: The value of @ip at which the run has to stop.
 * @sps: NULL, or &unwind_trace.sps.
 * @entry: The entry of the present frame.  It is valid.
 * @sp: The frame's stack pointer.
 * @fp: The frame's frame pointer, unless there is a @saved_fp.
 * @saved_fp: The address of the frame pointer on the stack, or 0.  Most frames only pass
 *	the frame pointer on, so it is not loaded until a rule needs it.
 * @sp_unsure: @sp is only a lower bound for the stack pointer.
 */
struct run {
	const struct unwind_reader	*reader;
	const struct unwind_rule_cache	*cache;
	u64				generation;
	unsigned long			start;
	const struct unwind_hash_slot	*slots;
	size_t				mask;
	const struct unwind_region	*scanned;
	unsigned long			scanned_addr;
	struct unwind_trace		*trace;
	unsigned long			*ip;
	unsigned long			*full;
	unsigned long			*sps;
	u64				entry;
	unsigned long			sp;
	unsigned long			fp;
	unsigned long			saved_fp;
	bool				sp_unsure;
};

/* Makes the region of @addr the present one.  Returns false if there is no valid one. */
static __always_inline bool enter_region(struct run *run, unsigned long addr)
{
	const struct unwind_region *region;
	const struct unwind_hash *entries;

	region = unwind_region_by_page(run->cache, addr, run->generation);
	if (unlikely(!region)) {
		region = unwind_region_by_scan(run->cache, addr, run->generation);
		if (!region)
			return false;
		run->scanned = region;
		run->scanned_addr = addr;
	}
	/* The lockdep check in rcu_dereference() would be a call inside the user-access window. */
	entries = rcu_dereference_raw(region->set->entries);
	run->start = region->start;
	run->slots = entries->slots;
	run->mask = entries->mask;
	return true;
}

/* Returns the entry for @key in the present region, or 0. */
static __always_inline u64 probe(const struct run *run, unsigned long key)
{
	return unwind_hash_probe(run->slots, run->mask, key - run->start);
}

/*
 * Looks up a return address that has no entry in the present region, after switching to the
 * region that contains it.  Returns its entry, or 0.
 */
static __always_inline u64 probe_other_region(struct run *run, unsigned long pc)
{
	return enter_region(run, pc - 1) ? probe(run, pc) : 0;
}

static __always_inline bool load_fp(struct run *run)
{
	unsigned long fp;

	if (run->saved_fp) {
		unsafe_get_user(fp, unwind_words_at(run->saved_fp), fault);
		run->fp = arch_unwind_user_address(fp);
		run->saved_fp = 0;
	}
	return true;
fault:
	return false;
}

/* If the present entry is a guess, notes that the frames from @ip on are not proven. */
static __always_inline void mark_guess(const struct run *run, const unsigned long *ip)
{
	if (run->entry & UNWIND_ENTRY_GUESS && ip - run->trace->ips < run->trace->nr_sure)
		run->trace->nr_sure = ip - run->trace->ips;
}

/* Notes the stack pointer of the frame at @run->ip, if the trace wants it. */
static __always_inline void note_sp(const struct run *run, unsigned long sp)
{
	if (run->sps)
		run->sps[run->ip - run->trace->ips] = sp;
}

/* Whether @entry says that fp points to a frame record: the caller's fp, then the return address */
static __always_inline bool is_fp_frame(u64 entry)
{
	const u64 rule = UNWIND_ENTRY_ON_FP | FIELD_PREP(UNWIND_ENTRY_CFA, 2 * sizeof(long)) |
			 FIELD_PREP(UNWIND_ENTRY_FP, 2);
	const u64 fields = UNWIND_ENTRY_EXACT | UNWIND_ENTRY_ON_FP | UNWIND_ENTRY_OUTERMOST |
			   UNWIND_ENTRY_FP | UNWIND_ENTRY_CFA;

	return (entry & fields) == rule && unwind_entry_ra(entry) == -(long)sizeof(long);
}

/*
 * Follows the chain of frame records for as long as each return address has the same entry as
 * the present frame.  In a file that is built with frame pointers, nearly all of them do.
 */
static __always_inline void follow_fps(struct run *run)
{
	unsigned long limit = unwind_next_stack_base(run->reader, run->sp);
	unsigned long *first = run->ip, pc, fp, __user *link;

	while (likely(run->sp < limit && unwind_fp_is_plausible(run->fp, run->sp, sizeof(long)))) {
		link = unwind_words_at(run->fp);
		unsafe_get_user(fp, link, out);
		unsafe_get_user(pc, link + 1, out);
		pc = arch_unwind_user_address(pc);
		if (unlikely(probe(run, pc) != run->entry))
			break;
		run->sp = run->fp + 2 * sizeof(long);
		run->fp = arch_unwind_user_address(fp);
		note_sp(run, run->sp);
		*run->ip++ = pc;
		if (unlikely(run->ip == run->full))
			break;
	}
out:
	if (run->ip != first)
		mark_guess(run, first);
}

/* Returns the CFA for an entry that is not plain, or 0 if the run has to stop. */
static __always_inline unsigned long find_cfa(struct run *run)
{
	u64 entry = run->entry;
	unsigned long cfa;

	if (entry & UNWIND_ENTRY_OUTERMOST || !load_fp(run))
		return 0;

	/* These are the checks of find_caller() and step_by_guess() before a guess. */
	if (entry & UNWIND_ENTRY_GUESS &&
	    (!(entry & UNWIND_ENTRY_CALLED) ||
	     unwind_next_stack_base(run->reader, run->sp) <= run->sp ||
	     (entry & UNWIND_ENTRY_ON_FP &&
	      !unwind_fp_is_plausible(run->fp, run->sp, sizeof(long)))))
		return 0;
	cfa = (entry & UNWIND_ENTRY_ON_FP ? run->fp : run->sp) + FIELD_GET(UNWIND_ENTRY_CFA, entry);
	return cfa > run->sp ? cfa : 0;
}

/* Whether the frame with the entry @next can be the caller of the present frame */
static __always_inline bool may_be_caller(const struct run *run, u64 next)
{
	return (next & (UNWIND_ENTRY_VALID | UNWIND_ENTRY_EXACT)) == UNWIND_ENTRY_VALID &&
	       (!(run->entry & (UNWIND_ENTRY_GUESS | UNWIND_ENTRY_DOUBTFUL)) ||
		next & UNWIND_ENTRY_CALLED);
}

/* Makes the caller, whose pc is at @run->ip already, the present frame. */
static __always_inline void move(struct run *run, unsigned long cfa, u64 next)
{
	if (run->entry & UNWIND_ENTRY_FP)
		run->saved_fp = cfa + unwind_entry_fp(run->entry);
	note_sp(run, cfa);
	run->ip++;
	run->sp = cfa;
	run->entry = next;
}

/* Takes the step to @pc, whose entry is @next, if it is sound.  Returns whether to go on. */
static __always_inline bool check_and_move(struct run *run, unsigned long cfa, unsigned long pc,
					   u64 next)
{
	if (!may_be_caller(run, next))
		return false;
	mark_guess(run, run->ip);
	*run->ip = pc;
	/*
	 * Steps by plain entries need an exact sp and produce one, so the loop in advance()
	 * never has to update sp_unsure.
	 */
	run->sp_unsure = UNWIND_USER_HAS_LINK && run->entry & UNWIND_ENTRY_SP_LOWER_BOUND;
	/* Two frames in a row with a frame pointer are likely the start of a long chain. */
	if (next == run->entry && is_fp_frame(next)) {
		move(run, cfa, next);
		if (run->ip != run->full && load_fp(run))
			follow_fps(run);
	} else {
		move(run, cfa, next);
	}
	return run->ip != run->full;
}

/* Takes as many steps as it can with one kind of entry.  Returns false if the run has to stop. */
static __always_inline bool advance(struct run *run)
{
	const u8 kind = run->entry;
	unsigned long cfa, pc;
	u64 next;

	if (run->sp_unsure && !(kind & UNWIND_ENTRY_ON_FP))
		return false;
	if (kind & NOT_PLAIN) {
		cfa = find_cfa(run);
		if (!cfa)
			return false;
		unsafe_get_user(pc, unwind_words_at(cfa + unwind_entry_ra(run->entry)), fault);
		pc = arch_unwind_user_address(pc);
		return check_and_move(run, cfa, pc, probe(run, pc) ?: probe_other_region(run, pc));
	}

	/* A caller of the same kind needs no further check. */
	do {
		cfa = run->sp + FIELD_GET(UNWIND_ENTRY_CFA, run->entry);
		unsafe_get_user(pc, unwind_words_at(cfa + unwind_entry_ra(run->entry)), fault);
		/*
		 * Store the pc now, before it is checked.  Keeping both the pc and its key in
		 * registers would cost an instruction.
		 */
		*run->ip = arch_unwind_user_address(pc);
		next = probe(run, *run->ip);
		if (unlikely((u8)next != kind)) {
			pc = READ_ONCE(*run->ip);
			next = next ?: probe_other_region(run, pc);
			if ((u8)next != kind)
				return check_and_move(run, cfa, pc, next);
		}
		move(run, cfa, next);
	} while (likely(run->ip < run->full));
fault:
	return false;
}

/* Takes the first step if the return address is in a register.  Returns whether to go on. */
static __always_inline bool leave_leaf(struct run *run, const struct unwind_frame *frame)
{
	unsigned long pc;
	u64 next;

	if (unwind_entry_ra(run->entry))
		return true;
	if (run->entry & NOT_PLAIN || run->sp_unsure || !(frame->known & BIT(UNWIND_LINK)))
		return false;

	pc = arch_unwind_user_address(frame->regs[UNWIND_LINK]);
	next = probe(run, pc) ?: probe_other_region(run, pc);
	if (!may_be_caller(run, next))
		return false;
	*run->ip = pc;
	move(run, run->sp + FIELD_GET(UNWIND_ENTRY_CFA, run->entry), next);
	return run->ip != run->full;
}

/*
 * Takes one run of steps from @frame, and returns the entry of the last frame, or 0.  Needs
 * rcu_read_lock(), and page faults off.
 */
static __always_inline u64 run_from(struct unwind_rule_cache *cache, u64 generation,
				    const struct unwind_reader *reader, struct unwind_frame *frame,
				    struct unwind_trace *trace, unsigned long *sps)
{
	struct run run = {
		.reader = reader,
		.cache = cache,
		.generation = generation,
		.trace = trace,
		.ip = trace->ips + trace->nr,
		.full = trace->ips + min(trace->room, trace->nr + MAX_RUN),
		.sps = sps,
		.sp = frame->regs[UNWIND_SP],
		.fp = frame->regs[UNWIND_FP],
		.sp_unsure = UNWIND_USER_HAS_LINK && !(frame->known & BIT(UNWIND_SP)),
	};
	unsigned long key = unwind_cache_key(frame);

	if (!key || !enter_region(&run, frame->pc - !frame->exact))
		return 0;
	run.entry = probe(&run, key);
	if (!run.entry)
		return 0;
	/*
	 * saved_fp uses 0 for "none".  A frame pointer is saved at most half a page below the
	 * CFA, so with sp above the first page, a real address cannot be 0.
	 */
	if (run.ip == run.full || run.sp < PAGE_SIZE || run.sp >= TASK_SIZE_MAX ||
	    !unwind_open_window(run.sp))
		return run.entry;

	/*
	 * The inner loop accepts a caller whose entry has the same low byte as the present
	 * one.  The entries of exact pcs have UNWIND_ENTRY_EXACT set.  Clear it here, or a word
	 * on the stack that equals the key of an exact pc would pass for a return address.
	 */
	run.entry &= ~UNWIND_ENTRY_EXACT;
	if (leave_leaf(&run, frame)) {
		while (advance(&run))
			;
	}
	load_fp(&run);
	user_read_access_end();

	/*
	 * Remember the page that needed a scan, so that the next lookup is direct.  One page
	 * per run is enough, since the same stacks recur.
	 */
	if (run.scanned)
		unwind_cache_note_page(cache, run.scanned_addr, run.scanned);
	if (run.ip != trace->ips + trace->nr) {
		trace->nr = run.ip - trace->ips;
		frame->pc = run.ip[-1];
		frame->exact = false;
		frame->regs[UNWIND_SP] = run.sp;
		frame->regs[UNWIND_FP] = run.fp;
		frame->known = (run.sp_unsure ? 0 : BIT(UNWIND_SP)) |
			       (run.saved_fp ? 0 : BIT(UNWIND_FP));
	}
	return run.entry;
}

/* A second copy of the code, so that only the walks that want stack pointers pay for them */
static noinline u64 run_with_sps(struct unwind_rule_cache *cache, u64 generation,
				 const struct unwind_reader *reader, struct unwind_frame *frame,
				 struct unwind_trace *trace)
{
	return run_from(cache, generation, reader, frame, trace, trace->sps);
}

/**
 * unwind_cache_fast_path - add the callers of a frame for as long as the cache knows them
 * @cursor: The walk's cursor.
 * @reader: The walk's reader.
 * @frame: The last frame in @trace.  It is moved to the new last frame.
 * @trace: Takes as many frames as it has room for.
 *
 * Context: Any.  Never faults.
 * Return: The entry of the last frame, or 0.
 */
u64 unwind_cache_fast_path(const struct unwind_cache_cursor *cursor,
			   const struct unwind_reader *reader, struct unwind_frame *frame,
			   struct unwind_trace *trace)
{
	const unsigned long needed = BIT(UNWIND_FP) | (UNWIND_USER_HAS_LINK ? 0 : BIT(UNWIND_SP));
	struct unwind_rule_cache *cache;
	bool checked;
	u64 entry;

	/* The fast path loads straight from user addresses, so they must be those of current. */
	if (unwind_is_remote(reader) || (frame->known & needed) != needed || !nmi_uaccess_okay())
		return unwind_cache_find(cursor, reader, frame);

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind.cache);
	if (!cache)
		return 0;
	if (unlikely(!READ_ONCE(cache->used)))
		WRITE_ONCE(cache->used, true);
	pagefault_disable();
	checked = arch_unwind_user_stop_tag_checks();
	if (IS_ENABLED(CONFIG_UNWIND_USER_INTERP) && unlikely(trace->sps))
		entry = run_with_sps(cache, cursor->generation, reader, frame, trace);
	else
		entry = run_from(cache, cursor->generation, reader, frame, trace, NULL);
	arch_unwind_user_resume_tag_checks(checked);
	pagefault_enable();
	return entry;
}
