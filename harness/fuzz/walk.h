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

/* Each uint16_t stands for a word.  The code and the stack repeat. */
struct input {
	uint8_t		room;
	uint8_t		nr_marks;
	uint8_t		lenient : 1;
	uint8_t		outside : 1;
	uint8_t		spare;
	uint16_t	start_stack, start_sp, start_pc, entry;
	uint16_t	pc, sp, regs[34];
	uint16_t	stack[64];
	uint8_t		code[64];
	uint8_t		table[];
} __attribute__((__packed__));

#endif /* FUZZ_WALK_H */
