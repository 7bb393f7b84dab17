// SPDX-License-Identifier: GPL-2.0
/*
 * The walk's fast lane: over a run of frames that are all in the cache.
 *
 * It takes only steps that walk.c would take in the same way, and leaves any doubt to
 * that.  A frame costs one hash lookup and one or two user loads.  All is within one
 * user-access window, in which objtool allows no call.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include <asm/tlb.h>

#include "cache.h"

#define NOT_PLAIN	(UNWIND_MEMO_ON_FP | UNWIND_MEMO_OUTERMOST | UNWIND_MEMO_GUESS)

/* One comparison tells that two memos are of the same region and kind. */
static_assert((UNWIND_MEMO_REGION | UNWIND_MEMO_NO_RETURN | NOT_PLAIN) == U16_MAX);

/**
 * struct lane - the state of a run
 * @reader: The task, which is current.
 * @cache: Its cache.
 * @slots: A copy from there.
 * @mask: Likewise.
 * @trace: Has the frames.  Its count is brought up to date at the end.
 * @ip: Where the next goes.
 * @full: Where there is no more room.
 * @memo: That of the present frame.  It holds.
 * @sp: The frame's stack pointer.
 * @fp: Its frame pointer, unless there is a @saved_fp.
 * @saved_fp: Where that is.  Most frames only pass it on, so it is loaded on demand.
 * @floor: The real stack pointer may be above @sp.
 */
struct lane {
	const struct unwind_reader	*reader;
	const struct unwind_cache	*cache;
	const struct unwind_cache_slot	*slots;
	size_t				mask;
	struct unwind_trace		*trace;
	unsigned long			*ip;
	unsigned long			*full;
	u64				memo;
	unsigned long			sp;
	unsigned long			fp;
	unsigned long			saved_fp;
	bool				floor;
};

/* What is not a user address becomes one that faults, even in speculation. */
static __always_inline unsigned long __user *words_at(unsigned long addr)
{
	if (can_do_masked_user_access())
		return mask_user_address((void __user *)addr);
	return (unsigned long __user *)min(addr, TASK_SIZE_MAX);
}

static __always_inline bool open_window(unsigned long sp)
{
	if (can_do_masked_user_access()) {
		(void)masked_user_access_begin((void __user *)sp);
		return true;
	}
	return user_read_access_begin((void __user *)sp, TASK_SIZE_MAX - sp);
}

static __always_inline bool load_fp(struct lane *lane)
{
	unsigned long fp;

	if (lane->saved_fp) {
		unsafe_get_user(fp, words_at(lane->saved_fp), fault);
		lane->fp = arch_unwind_user_address(fp);
		lane->saved_fp = 0;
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
static __always_inline bool is_fp_frame(u64 memo)
{
	const u64 rule = UNWIND_MEMO_ON_FP | FIELD_PREP(UNWIND_MEMO_CFA, 2 * sizeof(long)) |
			 FIELD_PREP(UNWIND_MEMO_FP, 2);
	const u64 fields = UNWIND_MEMO_NO_RETURN | UNWIND_MEMO_ON_FP | UNWIND_MEMO_OUTERMOST |
			   UNWIND_MEMO_FP | UNWIND_MEMO_CFA;

	return (memo & fields) == rule && unwind_memo_ra(memo) == -(long)sizeof(long);
}

/* In a file that is built with frame pointers, all return addresses have the same memo. */
static __always_inline void follow_fps(struct lane *lane)
{
	unsigned long limit = unwind_start_above(lane->reader, lane->sp);
	unsigned long *first = lane->ip, pc, fp, __user *link;

	while (likely(lane->sp < limit && unwind_may_be_frame(lane->fp, lane->sp, sizeof(long)))) {
		link = words_at(lane->fp);
		unsafe_get_user(fp, link, out);
		unsafe_get_user(pc, link + 1, out);
		pc = arch_unwind_user_address(pc);
		if (unlikely(unwind_cache_probe(lane->slots, lane->mask, pc) != lane->memo))
			break;
		lane->sp = lane->fp + 2 * sizeof(long);
		lane->fp = arch_unwind_user_address(fp);
		*lane->ip++ = pc;
		if (unlikely(lane->ip == lane->full))
			break;
	}
out:
	if (lane->ip != first)
		mark_guess(lane, first);
}

/* For a rule that is a guess, or is not based on the stack pointer.  Returns 0 to stop. */
static __always_inline unsigned long find_cfa(struct lane *lane)
{
	u64 memo = lane->memo;
	unsigned long cfa;

	if (memo & UNWIND_MEMO_OUTERMOST || !load_fp(lane))
		return 0;

	if (memo & UNWIND_MEMO_GUESS &&
	    (!(memo & UNWIND_MEMO_CALLED) ||
	     unwind_start_above(lane->reader, lane->sp) <= lane->sp ||
	     (memo & UNWIND_MEMO_ON_FP && !unwind_may_be_frame(lane->fp, lane->sp, sizeof(long)))))
		return 0;
	cfa = (memo & UNWIND_MEMO_ON_FP ? lane->fp : lane->sp) + FIELD_GET(UNWIND_MEMO_CFA, memo);
	return cfa > lane->sp ? cfa : 0;
}

static __always_inline bool may_be_caller(const struct lane *lane, u64 next)
{
	return !(next & UNWIND_MEMO_NO_RETURN) &&
	       unwind_memo_holds(lane->cache, next, lane->reader->stamp) &&
	       (!(lane->memo & (UNWIND_MEMO_GUESS | UNWIND_MEMO_DOUBTFUL)) ||
		next & UNWIND_MEMO_CALLED);
}

static __always_inline void move(struct lane *lane, unsigned long cfa, unsigned long pc, u64 next)
{
	if (lane->memo & UNWIND_MEMO_FP)
		lane->saved_fp = cfa + unwind_memo_fp(lane->memo);
	lane->floor = UNWIND_USER_HAS_LINK && lane->memo & UNWIND_MEMO_FLOOR;
	*lane->ip++ = pc;
	lane->sp = cfa;
	lane->memo = next;
}

/* Takes one step or more, unless it returns false. */
static __always_inline bool advance(struct lane *lane)
{
	unsigned long cfa, pc;
	u64 next;

	if (lane->floor && !(lane->memo & UNWIND_MEMO_ON_FP))
		return false;
	if (lane->memo & NOT_PLAIN) {
		cfa = find_cfa(lane);
		if (!cfa)
			return false;
		unsafe_get_user(pc, words_at(cfa + unwind_memo_ra(lane->memo)), fault);
		pc = arch_unwind_user_address(pc);
		next = unwind_cache_probe(lane->slots, lane->mask, pc);
	} else {
		for (;;) {
			cfa = lane->sp + FIELD_GET(UNWIND_MEMO_CFA, lane->memo);
			unsafe_get_user(pc, words_at(cfa + unwind_memo_ra(lane->memo)), fault);
			pc = arch_unwind_user_address(pc);
			next = unwind_cache_probe(lane->slots, lane->mask, pc);
			if (unlikely((u16)next != (u16)lane->memo))
				break;
			move(lane, cfa, pc, next);
			if (unlikely(lane->ip == lane->full))
				return false;
		}
	}

	if (!may_be_caller(lane, next))
		return false;
	mark_guess(lane, lane->ip);
	/* Two alike are likely the start of many. */
	if (next == lane->memo && is_fp_frame(next)) {
		move(lane, cfa, pc, next);
		if (lane->ip != lane->full && load_fp(lane))
			follow_fps(lane);
	} else {
		move(lane, cfa, pc, next);
	}
	return lane->ip != lane->full;
fault:
	return false;
}

/* The first step, if the return address is not on the stack.  Returns whether to go on. */
static __always_inline bool leave_leaf(struct lane *lane, const struct unwind_frame *frame)
{
	unsigned long pc;
	u64 next;

	if (unwind_memo_ra(lane->memo))
		return true;
	if (lane->memo & NOT_PLAIN || lane->floor || !(frame->known & BIT(abi.link)))
		return false;

	pc = arch_unwind_user_address(frame->regs[abi.link]);
	next = unwind_cache_probe(lane->slots, lane->mask, pc);
	if (!may_be_caller(lane, next))
		return false;
	move(lane, lane->sp + FIELD_GET(UNWIND_MEMO_CFA, lane->memo), pc, next);
	return lane->ip != lane->full;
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
		.sp = frame->regs[abi.sp],
		.fp = frame->regs[abi.fp],
		.floor = UNWIND_USER_HAS_LINK && !(frame->known & BIT(abi.sp)),
	};

	lane.memo = unwind_cache_probe(lane.slots, lane.mask, unwind_cache_key(frame));
	if (!unwind_memo_holds(cache, lane.memo, reader->stamp))
		return 0;
	/* A frame pointer can be saved up to half a page below the CFA. */
	if (lane.ip == lane.full || lane.sp < PAGE_SIZE || lane.sp >= TASK_SIZE_MAX ||
	    !open_window(lane.sp))
		return lane.memo;

	/* Else a word on the stack that equals the key of a pc would pass for its like. */
	lane.memo &= ~UNWIND_MEMO_NO_RETURN;
	if (leave_leaf(&lane, frame)) {
		while (advance(&lane))
			;
	}
	load_fp(&lane);
	user_read_access_end();

	if (lane.ip != trace->ips + trace->nr) {
		trace->nr = lane.ip - trace->ips;
		frame->pc = lane.ip[-1];
		frame->exact = false;
		frame->regs[abi.sp] = lane.sp;
		frame->regs[abi.fp] = lane.fp;
		frame->known = (lane.floor ? 0 : BIT(abi.sp)) | (lane.saved_fp ? 0 : BIT(abi.fp));
	}
	return lane.memo;
}

/**
 * unwind_skim - add the callers of a frame for as long as the cache knows them
 * @reader: The walk's.
 * @frame: The last frame in @trace.  Is moved to the new last.
 * @trace: Takes as many as it has room for.
 *
 * Context: Any.  Never faults.
 * Return: The memo of the last frame, or 0.
 */
u64 unwind_skim(const struct unwind_reader *reader, struct unwind_frame *frame,
		struct unwind_trace *trace)
{
	const unsigned long needed = UNWIND_USER_HAS_LINK ? BIT(abi.fp) : UNWIND_MEMO_REGS;
	struct unwind_cache *cache;
	bool checked;
	u64 memo;

	if (reader->outside || (frame->known & needed) != needed || !nmi_uaccess_okay())
		return unwind_cache_find(reader, unwind_cache_key(frame));

	guard(rcu)();
	cache = rcu_dereference(reader->mm->unwind_cache);
	if (!cache)
		return 0;
	if (unlikely(!READ_ONCE(cache->used)))
		WRITE_ONCE(cache->used, true);
	pagefault_disable();
	checked = arch_unwind_user_stop_tag_checks();
	memo = run(reader, cache, frame, trace);
	arch_unwind_user_resume_tag_checks(checked);
	pagefault_enable();
	return memo;
}
