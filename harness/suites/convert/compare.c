// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: compare [--every] FILE TABLE
 *
 * Checks a table from "perf sframe convert", as the kernel's decoder reads it,
 * against libdw.  It shares no code with the converter: it asks libdw about each
 * address of the file's code, and runs both rules on a machine whose registers
 * and memory are noise.  Without --every it tries only the ends and the middle of
 * each of libdw's ranges.
 *
 * Prints the bytes where the two agree, where only libdw has a rule, where only
 * the table has one, and where they differ.
 */
#include "rules.h"

enum verdict { SAME, ONLY_LIBDW, ONLY_TABLE, DIFFERENT, NEITHER };

/* glibc's __start_context has no caller, whatever its CFI says. */
static bool is_fiber_exit(Dwarf_Frame *frame, u64 pc, u64 pos)
{
	Dwarf_Addr start;

	dwarf_frame_info(frame, &start, NULL, NULL);
	return start <= pc && pc - start <= pos &&
	       !memcmp(file + pos - (pc - start), "\x48\x89\xdc\x48\x8b\x3c\x24", 7);
}

/* On arm64 the CFI of glibc's lazy resolver is wrong.  Single steps judge our rules there. */
static bool is_in_arm64_resolver(u64 pos)
{
	for (u64 back = 0; back < 120 && back <= pos; back++) {
		if (!memcmp(file + pos - back + 4, "\xe8\x27\xb3\xa9", 4))
			return true;
	}
	return false;
}

static u64 reg(int nr)
{
	return noise(nr);
}

static u64 memory(u64 addr)
{
	return noise(~addr);
}

static enum verdict judge(Dwarf_Frame *frame, u64 pc, u64 pos)
{
	struct caller ours, theirs;
	static u64 last_wrong;
	static int nr_shown;

	if (!ask_table(pos, &ours))
		return frame ? ONLY_LIBDW : NEITHER;
	if (!frame)
		return ONLY_TABLE;
	if (!ours.outermost && !ours.pc)
		return ONLY_LIBDW;

	theirs = ours.outermost && is_fiber_exit(frame, pc, pos) ? ours : ask_libdw(frame, pc);
	if (ours.outermost == theirs.outermost && ours.signal == theirs.signal &&
	    ours.sp == theirs.sp && ours.pc == theirs.pc && ours.fp == theirs.fp &&
	    (!ours.rbx || ours.rbx == theirs.rbx))
		return SAME;
	if (sframe_abi_has_link(&abi) && is_in_arm64_resolver(pos))
		return ONLY_TABLE;
	if (pc > last_wrong + 1 && nr_shown++ < 20)
		fprintf(stderr, "# the rules differ at %#lx\n", (long)pc);
	last_wrong = pc;
	return DIFFERENT;
}

static void check_segment(const GElf_Phdr *text, bool every, u64 *bytes)
{
	u64 limit = text->p_vaddr + text->p_filesz, shift = text->p_offset - text->p_vaddr;
	Dwarf_Addr end = 0;

	for (u64 pc = text->p_vaddr; pc < limit && bytes[DIFFERENT] < 10; pc = end) {
		Dwarf_Frame *frame = find_frame(pc, &end);
		u64 step;

		end = frame && end > pc ? min_t(u64, end, limit) : pc + 1;
		step = every ? 1 : (end - pc + 1) / 2;
		for (u64 at = pc; at < end - 1; at += step)
			bytes[judge(frame, at, at + shift)] += min(step, end - 1 - at);
		bytes[judge(frame, end - 1, end - 1 + shift)]++;
		free(frame);
	}
}

int main(int argc, char **argv)
{
	bool every = argc == 4;
	u64 bytes[NEITHER + 1] = {};
	GElf_Phdr phdr;
	Elf *elf;

	if (argc != 3 + every || (every && strcmp(argv[1], "--every")))
		errx(2, "usage: compare [--every] FILE TABLE");
	elf = open_rules(argv[1 + every], argv[2 + every]);
	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type != PT_LOAD || !(phdr.p_flags & PF_X))
			continue;
		trim_to_code(elf, &phdr);
		check_segment(&phdr, every, bytes);
	}

	for (int i = 0; i < NEITHER; i++)
		printf("%lu%c", (unsigned long)bytes[i], i == DIFFERENT ? '\n' : ' ');
	return !!bytes[DIFFERENT];
}
