// SPDX-License-Identifier: GPL-2.0
/*
 * The walk's fast lane: over a run of frames that are all in the cache.
 *
 * It takes only steps that walk.c would take in the same way, and leaves any doubt to
 * that.  A frame costs one hash lookup and one or two user loads.  All is within one
 * user-access window, in which objtool allows no call.
 */
#include <linux/log2.h>
#include <linux/uaccess.h>

#include <asm/tlb.h>

#include "cache.h"

static const struct sframe_abi abi = UNWIND_USER_SFRAME_ABI;

/**
 * struct lane - the state of a run
 * @reader: The task, which is current.
 * @cache: Its cache.
 * @slots: A copy from there.
 * @mask: Likewise.
 * @trace: Has the frames.  Its count is brought up to date at the end.
 * @ip: Where the next goes.
 * @full: Where there is no more room.
 * @limit: No CFA is at or above this.
 * @user_bits: Changes no CFA, but keeps a mispredicted load from the kernel's memory.
 * @memo: That of the present frame.
 * @region: That of @memo, which is known to hold.
 * @sp: The frame's stack pointer.
 * @fp: Its frame pointer, unless there is a @saved_fp.
 * @saved_fp: Where that is.  Most frames only pass it on, so it is loaded on demand.
 */
struct lane {
	const struct unwind_reader	*reader;
	const struct unwind_cache	*cache;
	const struct unwind_slot	*slots;
	size_t				mask;
	struct unwind_trace		*trace;
	unsigned long			*ip;
	unsigned long			*full;
	unsigned long			limit;
	unsigned long			user_bits;
	u64				memo;
	u32				region;
	unsigned long			sp;
	unsigned long			fp;
	unsigned long __user		*saved_fp;
};

static __always_inline unsigned long __user *words_at(const struct lane *lane, unsigned long addr)
{
	return (unsigned long __user *)(addr & lane->user_bits);
}

static __always_inline bool load_fp(struct lane *lane)
{
	unsigned long fp;

	if (lane->saved_fp) {
		unsafe_get_user(fp, lane->saved_fp, fault);
		lane->fp = fp;
		lane->saved_fp = NULL;
	}
	return true;
fault:
	return false;
}

/* For a step that has just put a frame at @ip. */
static __always_inline void mark_guess(const struct lane *lane, const unsigned long *ip)
{
	if (lane->memo & UNWIND_MEMO_GUESS && ip - lane->trace->ips < lane->trace->nr_sure)
		lane->trace->nr_sure = ip - lane->trace->ips;
}

/* Whether the frame pointer leads to the caller's, with the return address after it. */
static __always_inline bool is_link(u64 memo)
{
	const u64 rule = UNWIND_MEMO_ON_FP | FIELD_PREP(UNWIND_MEMO_CFA, 2 * sizeof(long)) |
			 FIELD_PREP(UNWIND_MEMO_FP, 2);

	return (memo & ~(UNWIND_MEMO_REGION | UNWIND_MEMO_GUESS | UNWIND_MEMO_CODE |
			 UNWIND_MEMO_CALLED)) == rule;
}

/*
 * In a file that is built with frame pointers, all return addresses have the same memo.
 * This takes half the instructions for each that step() would.
 */
static __always_inline void follow_links(struct lane *lane)
{
	unsigned long limit = min(lane->limit, unwind_start_above(lane->reader, lane->sp));
	unsigned long *first = lane->ip, pc, fp, __user *link;

	while (lane->ip != lane->full && lane->fp < limit &&
	       unwind_may_be_frame(lane->fp, lane->sp, sizeof(long))) {
		link = words_at(lane, lane->fp);
		unsafe_get_user(fp, link, out);
		unsafe_get_user(pc, link + 1, out);
		if (unwind_cache_probe(lane->slots, lane->mask, pc) != lane->memo)
			break;
		*lane->ip++ = pc;
		lane->sp = (__force unsigned long)(link + 2);
		lane->fp = fp;
	}
out:
	if (lane->ip != first)
		mark_guess(lane, first);
}

/* For a frame with no rule that is based on the stack pointer.  Returns 0 to stop. */
static __always_inline unsigned long find_cfa(struct lane *lane)
{
	u64 memo = lane->memo;
	unsigned long cfa;

	if (memo & UNWIND_MEMO_OUTERMOST || !load_fp(lane) ||
	    (memo & UNWIND_MEMO_GUESS && !(memo & UNWIND_MEMO_CALLED)))
		return 0;
	if (is_link(memo))
		follow_links(lane);
	if (lane->ip == lane->full)
		return 0;

	if (memo & UNWIND_MEMO_GUESS) {
		if (unwind_start_above(lane->reader, lane->sp) <= lane->sp ||
		    (memo & UNWIND_MEMO_ON_FP &&
		     !unwind_may_be_frame(lane->fp, lane->sp, sizeof(long))))
			return 0;
		/* So that step() takes a close look at the caller. */
		lane->region = U16_MAX;
	}
	cfa = (memo & UNWIND_MEMO_ON_FP ? lane->fp : lane->sp) + FIELD_GET(UNWIND_MEMO_CFA, memo);
	return cfa > lane->sp ? cfa : 0;
}

static __always_inline bool may_be_caller(const struct lane *lane, u64 next)
{
	return !(next & UNWIND_MEMO_NO_RETURN) &&
	       unwind_memo_holds(lane->cache, next, lane->reader->stamp) &&
	       (!(lane->memo & UNWIND_MEMO_GUESS) || next & UNWIND_MEMO_CALLED);
}

static __always_inline bool step(struct lane *lane)
{
	unsigned long pc, cfa = lane->sp + FIELD_GET(UNWIND_MEMO_CFA, lane->memo);
	unsigned long __user *top;
	u64 next;

	if (unlikely(lane->memo & (UNWIND_MEMO_ON_FP | UNWIND_MEMO_OUTERMOST | UNWIND_MEMO_GUESS))) {
		cfa = find_cfa(lane);
		if (!cfa)
			return false;
	}
	if (cfa >= lane->limit)
		return false;
	top = words_at(lane, cfa);

	unsafe_get_user(pc, top - 1, fault);
	next = unwind_cache_probe(lane->slots, lane->mask, pc);
	if (unlikely((u16)next != (u16)lane->region)) {
		if (!may_be_caller(lane, next))
			return false;
		mark_guess(lane, lane->ip);
		lane->region = next & UNWIND_MEMO_REGION;
	}

	if (lane->memo & UNWIND_MEMO_FP)
		lane->saved_fp = top - FIELD_GET(UNWIND_MEMO_FP, lane->memo);
	*lane->ip++ = pc;
	lane->sp = (__force unsigned long)top;
	lane->memo = next;
	return true;
fault:
	return false;
}

/* Needs rcu_read_lock(), and page faults off. */
static u64 run(const struct unwind_reader *reader, const struct unwind_cache *cache,
	       struct unwind_frame *frame, struct unwind_trace *trace)
{
	struct lane lane = {
		.reader = reader,
		.cache = cache,
		.slots = cache->slots,
		.mask = unwind_slot_mask(cache),
		.trace = trace,
		.ip = trace->ips + trace->nr,
		.full = trace->ips + trace->room,
		/* A link is two words. */
		.limit = TASK_SIZE_MAX - 2 * sizeof(long),
		.user_bits = roundup_pow_of_two(TASK_SIZE_MAX) - 1,
		.sp = frame->regs[abi.sp],
		.fp = frame->regs[abi.fp],
	};
	bool has_fp;

	lane.memo = unwind_cache_probe(lane.slots, lane.mask, unwind_cache_key(frame));
	lane.region = lane.memo & UNWIND_MEMO_REGION;
	if (!unwind_memo_holds(cache, lane.memo, reader->stamp))
		return 0;
	/* A frame pointer can be saved up to half a page below the CFA. */
	if (lane.ip == lane.full || lane.sp < PAGE_SIZE || lane.sp >= lane.limit ||
	    !user_read_access_begin((void __user *)lane.sp, TASK_SIZE_MAX - lane.sp))
		return lane.memo;

	OPTIMIZER_HIDE_VAR(lane.limit);
	OPTIMIZER_HIDE_VAR(lane.user_bits);
	while (step(&lane) && lane.ip != lane.full)
		;
	has_fp = load_fp(&lane);
	user_read_access_end();

	if (lane.ip != trace->ips + trace->nr) {
		trace->nr = lane.ip - trace->ips;
		frame->pc = lane.ip[-1];
		frame->exact = false;
		frame->regs[abi.sp] = lane.sp;
		frame->regs[abi.fp] = lane.fp;
		frame->known = has_fp ? UNWIND_MEMO_REGS : BIT(abi.sp);
	}
	return lane.memo;
}

/*
 * Adds the callers of @frame to @trace for as long as the cache knows them, and moves
 * @frame to the last.  Returns the memo of that frame, or 0.
 */
u64 unwind_skim(const struct unwind_reader *reader, struct unwind_frame *frame,
		struct unwind_trace *trace)
{
	const struct unwind_cache *cache;
	u64 memo;

	if (reader->outside || ~frame->known & UNWIND_MEMO_REGS || !nmi_uaccess_okay())
		return unwind_cache_find(reader, unwind_cache_key(frame));

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind_cache);
	if (!cache)
		return 0;
	pagefault_disable();
	memo = run(reader, cache, frame, trace);
	pagefault_enable();
	return memo;
}
