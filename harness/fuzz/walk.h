/* SPDX-License-Identifier: GPL-2.0 */
/* An input of the walk's fuzzer: a made-up process. */
#ifndef FUZZ_WALK_H
#define FUZZ_WALK_H

#include <stdint.h>

/* Addresses are small, so that a word is often one of them. */
enum {
	FILE_TEXT	= 0x1000,
	VDSO_TEXT	= 0x2000,
	JIT_TEXT	= 0x2400,
	TEXT_END	= 0x2800,
	STACK		= 0x3000,
	STACK_END	= 0x4000,
};

/* What the rest of the machine can do to a walk that may not sleep */
enum trouble {
	PAGE_ABSENT,
	PAGE_OLD,		/* it is mapped, but the first access would fault */
	FOLIO_ABSENT,
	FOLIO_SHADOW,
	FOLIO_UNREAD,
	FOLIO_FREED,		/* between its lookup and the taking of a reference */
	FOLIO_EVICTED,		/* while the walk has it, so that its reference is the last */
	VMA_LOCKED,
	VMA_CHANGING,
	VMA_DETACHED,
	VMA_WANTED,		/* a writer has come to wait for the walk */
	MM_LOCKED,
	NO_MEMORY,
	TABLE_PENDING,
	TABLE_DEAR,		/* its search takes much of the budget */
	WORK_LATE,		/* the next walk comes before the irq_work */
};

/*
 * Each of @troubles strikes when the next bit of @luck, which repeats, is 0.
 * From @start_stack on, each uint16_t stands for a word.  The code and the stack repeat.
 */
struct input {
	uint8_t		room;
	uint8_t		nr_marks;
	uint8_t		trust_fp : 1;
	uint8_t		remote : 1;
	uint8_t		side : 1;	/* the table is not the file's own */
	uint8_t		real_time : 1;
	uint8_t		warm : 1;	/* the troubles come once the cache is full */
	uint8_t		dearness;
	uint16_t	troubles;
	uint32_t	luck;
	uint16_t	start_stack, start_sp, start_pc, entry;
	uint16_t	pc, sp, regs[34];
	uint16_t	stack[64];
	uint8_t		code[64];
	uint8_t		table[];
} __attribute__((__packed__));

#endif /* FUZZ_WALK_H */
