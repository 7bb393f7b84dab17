// SPDX-License-Identifier: GPL-2.0
/*
 * The walk's fast lane: over a run of frames that are all in the cache.
 *
 * It takes only steps that walk.c would take in the same way, and leaves any doubt
 * and every ending to that.  A frame costs one hash lookup and one or two user loads.
 */
#include <linux/log2.h>
#include <linux/uaccess.h>

#include <asm/tlb.h>

#include "cache.h"

static const struct sframe_abi abi = UNWIND_USER_SFRAME_ABI;

#define UNUSUAL		(UNWIND_MEMO_ON_FP | UNWIND_MEMO_OUTERMOST | UNWIND_MEMO_GUESS)

static __always_inline bool may_guess(const struct unwind_reader *reader, u64 memo,
				      unsigned long sp, unsigned long fp)
{
	return memo & UNWIND_MEMO_CALLED && !unwind_is_near_start(reader, sp) &&
	       (!(memo & UNWIND_MEMO_ON_FP) || unwind_may_be_frame(fp, sp, sizeof(fp)));
}

/* Not inlined, so that the loop has the registers to itself. */
static noinline unsigned long *follow(const struct unwind_reader *reader,
				      const struct unwind_cache *cache, struct unwind_frame *frame,
				      u64 *last, struct unwind_trace *trace)
{
	unsigned long *ip = trace->ips + trace->nr, *full = trace->ips + trace->room;
	unsigned long sp = frame->regs[abi.sp], cfa, pc, fp;
	unsigned long mask = roundup_pow_of_two(TASK_SIZE_MAX) - 1;
	const struct unwind_slot *slots = cache->slots;
	const unsigned int bits = cache->bits;
	/* Most frames only pass the frame pointer on, so it is loaded when it is needed. */
	unsigned long __user *saved_fp = NULL;
	u64 memo, next;
	u16 region;

	memo = unwind_cache_probe(slots, bits, unwind_cache_key(frame));
	if (!unwind_memo_holds(cache, memo, reader->stamp) || sp < PAGE_SIZE ||
	    sp >= TASK_SIZE_MAX || !user_read_access_begin((void __user *)sp, TASK_SIZE_MAX - sp))
		return ip;
	region = memo & UNWIND_MEMO_REGION;
	OPTIMIZER_HIDE_VAR(mask);

	for (; ip < full; ip++, memo = next, sp = cfa) {
		cfa = sp + FIELD_GET(UNWIND_MEMO_CFA, memo);
		if (unlikely(memo & UNUSUAL)) {
			fp = frame->regs[abi.fp];
			if (saved_fp)
				unsafe_get_user(fp, saved_fp, out);
			if (memo & UNWIND_MEMO_ON_FP)
				cfa += fp - sp;
			if (cfa <= sp || (memo & UNWIND_MEMO_GUESS && !may_guess(reader, memo, sp, fp)))
				break;
			/* A guess has its result checked below. */
			if (memo & UNWIND_MEMO_GUESS)
				region = U16_MAX;
		}
		if (cfa >= TASK_SIZE_MAX)
			break;
		/* Changes nothing, but keeps a mispredicted load from the kernel's memory. */
		cfa &= mask;

		unsafe_get_user(pc, (unsigned long __user *)cfa - 1, out);
		/* Such a word could pass for another kind of key. */
		if ((long)pc < 0)
			break;
		*ip = pc;
		next = unwind_cache_probe(slots, bits, pc);

		if (unlikely((u16)next != region)) {
			if (!unwind_memo_holds(cache, next, reader->stamp))
				break;
			if (memo & UNWIND_MEMO_GUESS && !(next & UNWIND_MEMO_CALLED))
				break;
			if (memo & UNWIND_MEMO_GUESS && ip - trace->ips < trace->nr_sure)
				trace->nr_sure = ip - trace->ips;
			region = next & UNWIND_MEMO_REGION;
		}
		if (memo & UNWIND_MEMO_FP)
			saved_fp = (unsigned long __user *)cfa - FIELD_GET(UNWIND_MEMO_FP, memo);
	}
out:
	frame->regs[abi.sp] = sp;
	*last = memo;
	if (saved_fp)
		unsafe_get_user(frame->regs[abi.fp], saved_fp, lost);
	user_read_access_end();
	return ip;
lost:
	user_read_access_end();
	frame->known &= ~BIT(abi.fp);
	return ip;
}

/*
 * Adds the callers of @frame to @trace for as long as the cache knows them, and moves
 * @frame and its @memo to the last.  Returns whether there were any.  For current only.
 */
bool unwind_skim(const struct unwind_reader *reader, struct unwind_frame *frame,
		 u64 *memo, struct unwind_trace *trace)
{
	const struct unwind_cache *cache;
	unsigned long *end;

	if (~frame->known & UNWIND_MEMO_REGS || frame->word_size != sizeof(long) ||
	    !nmi_uaccess_okay())
		return false;

	scoped_guard(rcu) {
		cache = rcu_dereference(reader->mm->unwind_cache);
		if (!cache)
			return false;
		pagefault_disable();
		end = follow(reader, cache, frame, memo, trace);
		pagefault_enable();
	}
	if (end == trace->ips + trace->nr)
		return false;

	trace->nr = end - trace->ips;
	frame->pc = end[-1];
	frame->exact = false;
	frame->known &= UNWIND_MEMO_REGS;
	return true;
}
