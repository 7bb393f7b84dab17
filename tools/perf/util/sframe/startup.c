// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for the code that the compiler links into every file: _init, _fini and the
 * helpers of crtbegin.o.  It has no CFI, and it is the first to touch its pages, so
 * a short program spends a few percent of its time there.
 *
 * It is also very simple, so follow it from the file's entry points.  A routine
 * counts only if each of its instructions is known, and each of its paths leaves
 * with the stack as it found it.
 */
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "internal.h"

#define MAX_ROUTINES	64
#define MAX_INSNS	48	/* in one routine */
/* crtbegin.o's entries come first, but for constructors that have a priority. */
#define MAX_ARRAY_ROOTS	8

enum action {
	UNKNOWN,
	NEXT,		/* leaves rsp, rbp and rbx alone */
	GROW,
	SHRINK,
	PUSH_FP,
	SET_FP,
	POP_FP,
	BRANCH,
	CALL,
	JUMP,
	LEAVE,		/* a return, or an indirect jump */
};

struct insn {
	enum action	action;
	int		size;
	s32		distance;	/* from its end to its target */
};

struct follower {
	struct sframe_source	*source;
	u64			routines[MAX_ROUTINES];
	size_t			nr_routines;
};

static bool is_tracked(u8 reg_field)
{
	/* rbx, rsp and rbp, as instructions number them. */
	return reg_field >= 3 && reg_field <= 5;
}

/* Arithmetic and moves on 64 bits, between registers or with a global. */
static int plain_insn_size(const u8 *code)
{
	static const u8 two_operands[] = { 0x01, 0x29, 0x39, 0x85, 0x89, 0x8b, 0x8d };
	u8 opcode = code[1], mode = code[2] >> 6, reg = code[2] >> 3 & 7, rm = code[2] & 7;
	int size;

	if (code[0] != 0x48)
		return 0;
	if (mode == 3 && !is_tracked(rm))
		size = 3;
	else if (mode == 0 && rm == 5)
		size = 7;
	else
		return 0;

	if (memchr(two_operands, opcode, sizeof(two_operands)))
		return is_tracked(reg) ? 0 : size;
	if (opcode == 0xd1)
		return size;
	if (opcode == 0x83 || opcode == 0xc1)
		return size + 1;
	return opcode == 0x81 ? size + 4 : 0;
}

static struct insn decode(const u8 *code)
{
	static const struct {
		const char	*start;
		int		size;
		enum action	action;
	} known[] = {
		{ "\xf3\x0f\x1e\xfa",	4, NEXT },	/* endbr64 */
		{ "\x48\x83\xec\x08",	4, GROW },	/* sub $8, %rsp */
		{ "\x48\x83\xc4\x08",	4, SHRINK },	/* add $8, %rsp */
		{ "\x55",		1, PUSH_FP },
		{ "\x48\x89\xe5",	3, SET_FP },
		{ "\x5d",		1, POP_FP },
		{ "\x80\x3d",		7, NEXT },	/* cmpb $N, global */
		{ "\xc6\x05",		7, NEXT },	/* movb $N, global */
		{ "\x48\x3d",		6, NEXT },	/* cmp $N, %rax */
		{ "\xb8",		5, NEXT },	/* mov $N, %eax */
		{ "\xbe",		5, NEXT },	/* mov $N, %esi */
		{ "\xbf",		5, NEXT },	/* mov $N, %edi */
		{ "\xff\xd0",		2, NEXT },	/* call *%rax */
		{ "\xff\x15",		6, NEXT },	/* call *global */
		{ "\x74",		2, BRANCH },
		{ "\x75",		2, BRANCH },
		{ "\xe8",		5, CALL },
		{ "\xe9",		5, JUMP },
		{ "\xeb",		2, JUMP },
		{ "\xff\x25",		6, LEAVE },	/* jmp *global */
		{ "\xff\xe0",		2, LEAVE },	/* jmp *%rax */
		{ "\xc3",		1, LEAVE },
		{ "\xf3\xc3",		2, LEAVE },
	};
	struct insn insn = { .size = plain_insn_size(code) };

	insn.action = insn.size ? NEXT : UNKNOWN;
	for (size_t i = 0; !insn.action && i < ARRAY_SIZE(known); i++) {
		if (!memcmp(code, known[i].start, strlen(known[i].start)))
			insn = (struct insn) { known[i].action, known[i].size, (s8)code[1] };
	}
	if (insn.size == 5)
		memcpy(&insn.distance, code + 1, sizeof(insn.distance));
	return insn;
}

static void add_routine(struct follower *follower, u64 addr)
{
	for (size_t i = 0; i < follower->nr_routines; i++) {
		if (follower->routines[i] == addr)
			return;
	}
	if (addr && follower->nr_routines < MAX_ROUTINES)
		follower->routines[follower->nr_routines++] = addr;
}

/* Notes that @state is reached.  All paths to an instruction must agree. */
static bool reach(struct startup_insn *insns, size_t *nr, struct startup_insn state)
{
	for (size_t i = 0; i < *nr; i++) {
		if (insns[i].addr == state.addr)
			return insns[i].pushed == state.pushed &&
			       insns[i].fp_pushed == state.fp_pushed;
	}
	if (*nr == MAX_INSNS)
		return false;
	insns[(*nr)++] = state;
	return true;
}

/* Changes @state as @action does.  Returns whether that makes sense. */
static bool apply(struct startup_insn *state, enum action action)
{
	bool fp_on_top = state->fp_pushed && state->fp_pushed == state->pushed;

	switch (action) {
	case GROW:
		state->pushed += 8;
		return true;
	case SHRINK:
		if (!state->pushed || fp_on_top)
			return false;
		state->pushed -= 8;
		return true;
	case PUSH_FP:
		if (state->fp_pushed)
			return false;
		state->pushed += 8;
		state->fp_pushed = state->pushed;
		return true;
	case SET_FP:
		return state->fp_pushed;
	case POP_FP:
		state->pushed -= 8;
		state->fp_pushed = 0;
		return fp_on_top;
	case JUMP:
	case LEAVE:
		return !state->pushed;
	case NEXT:
	case BRANCH:
	case CALL:
		return true;
	case UNKNOWN:
	default:
		return false;
	}
}

/* Returns how many of @insns it has set: none unless it understands all of the routine. */
static size_t follow(struct follower *follower, u64 addr, struct startup_insn *insns)
{
	size_t nr = 0;

	reach(insns, &nr, (struct startup_insn) { .addr = addr });
	for (size_t i = 0; i < nr; i++) {
		struct startup_insn next = insns[i], target;
		struct insn insn;
		u8 code[16] = {};

		sframe_source__read(follower->source, next.addr, code, sizeof(code));
		insn = decode(code);
		insns[i].size = insn.size;
		if (!apply(&next, insn.action))
			return 0;
		next.addr += insn.size;
		target = next;
		target.addr += insn.distance;

		/* With nothing on the stack, the target of a jump is as good as called. */
		if (insn.action == CALL || insn.action == JUMP)
			add_routine(follower, target.addr);
		if (insn.action == BRANCH && !reach(insns, &nr, target))
			return 0;
		if (insn.action != JUMP && insn.action != LEAVE && !reach(insns, &nr, next))
			return 0;
	}
	return nr;
}

/* Some linkers leave a pointer 0, and put its value in its relocation alone. */
static u64 relocated(const struct sframe_source *source, u64 addr, u64 relocs, u64 nr_relative)
{
	u64 low = 0, high = nr_relative;

	while (low < high) {
		u64 middle = low + (high - low) / 2;
		Elf64_Rela rela;

		if (sframe_source__read(source, relocs + middle * sizeof(rela), &rela,
					sizeof(rela)) != sizeof(rela))
			break;
		if (rela.r_offset == addr)
			return ELF64_R_TYPE(rela.r_info) == R_X86_64_RELATIVE ? rela.r_addend : 0;
		if (rela.r_offset < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A static program has no dynamic section, but may have section headers. */
static void tags_from_sections(const struct sframe_source *source, u64 *tags)
{
	static const struct {
		const char	*name;
		int		addr_tag;
		int		size_tag;
	} sections[] = {
		{ ".init", DT_INIT, DT_NULL },
		{ ".fini", DT_FINI, DT_NULL },
		{ ".init_array", DT_INIT_ARRAY, DT_INIT_ARRAYSZ },
		{ ".fini_array", DT_FINI_ARRAY, DT_FINI_ARRAYSZ },
	};
	GElf_Shdr shdr;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (sframe_section(source->elf, sections[i].name, &shdr)) {
			tags[sections[i].addr_tag] = shdr.sh_addr;
			tags[sections[i].size_tag] = shdr.sh_size;
		}
	}
}

static void find_roots(struct follower *follower)
{
	static const int arrays[][2] = {
		{ DT_INIT_ARRAY, DT_INIT_ARRAYSZ }, { DT_FINI_ARRAY, DT_FINI_ARRAYSZ },
	};
	const struct sframe_source *source = follower->source;
	const Elf64_Phdr *phdr = sframe_source__phdr(source, PT_DYNAMIC);
	u64 tags[DT_FINI_ARRAYSZ + 1] = {}, nr_relative = 0;
	Elf64_Dyn dyn[1024];
	size_t size = 0;

	if (phdr)
		size = sframe_source__read(source, phdr->p_vaddr, dyn, sizeof(dyn));
	else
		tags_from_sections(source, tags);
	for (size_t i = 0; i < size / sizeof(*dyn) && dyn[i].d_tag != DT_NULL; i++) {
		if ((u64)dyn[i].d_tag < ARRAY_SIZE(tags))
			tags[dyn[i].d_tag] = dyn[i].d_un.d_val;
		else if (dyn[i].d_tag == DT_RELACOUNT)
			nr_relative = dyn[i].d_un.d_val;
	}

	add_routine(follower, tags[DT_INIT]);
	add_routine(follower, tags[DT_FINI]);
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		u64 array = tags[arrays[i][0]], roots[MAX_ARRAY_ROOTS];

		size = sframe_source__read(source, array, roots,
					   min_t(u64, tags[arrays[i][1]], sizeof(roots)));
		for (size_t j = 0; j < size / sizeof(*roots); j++) {
			add_routine(follower, roots[j] ?: relocated(source, array + j * sizeof(u64),
								    tags[DT_RELA], nr_relative));
		}
	}
}

/* Sets the startup code of @source.  Some of it may have CFI too, which then wins. */
void sframe_source__follow_startup(struct sframe_source *source)
{
	struct follower follower = { .source = source };

	find_roots(&follower);
	for (size_t i = 0; i < follower.nr_routines; i++) {
		struct startup_insn *insns = source->startup + source->nr_startup;
		size_t nr, nr_routines = follower.nr_routines;

		if (source->nr_startup + MAX_INSNS > MAX_STARTUP_INSNS)
			break;
		nr = follow(&follower, follower.routines[i], insns);
		source->nr_startup += nr;
		/* What looked like a call may have been past the routine's end. */
		if (!nr)
			follower.nr_routines = nr_routines;
	}
}
