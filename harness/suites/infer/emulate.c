// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: emulate FILE TABLE
 *
 * Judges the rules that were inferred for a copy of FILE without its CFI.
 *
 * Two rules can differ and both be right, as when a frame is both above rsp and at rbp, or a
 * register both saved and unchanged.  So this runs the code, with Zydis for its decoder, on a
 * machine that starts as noise.  The CFI at the start of a path says who the caller is.  At each
 * instruction, a rule is right if it finds that caller or the one that the CFI finds there.
 * Where only the table finds the caller, the run has shown the CFI to be wrong.
 *
 * Prints a line for the start of each range that is wrong in either way.  The last line has the
 * bytes of each verdict.  Padding that no path reaches does not count.
 */
#include <Zydis/Zydis.h>

#include "rules.h"

#define NR_REGS		16
#define MAX_WORDS	24
#define STACK_REACH	(1ULL << 32)
#define MAX_POPS	6
#define ENDBR_SIZE	4
#define PREFIX_VEX	0xc4
#define OPCODE_VPSHUFB	0x00
#define OPCODE_VPALIGNR	0x0f

/* An instruction has the last that any path gives it. */
enum verdict {
	UNSEEN, NO_RULE, PROVEN, GUESSED, CFI_WRONG, GUESSED_WRONG, PROVEN_WRONG, NR_VERDICTS
};

/* Of what is stored, it keeps the caller's registers and the pointers into the stack. */
struct machine {
	u64		pc;
	u64		regs[NR_REGS];
	struct caller	caller;
	int		nr_words;
	struct {
		u64	addr, value;
	} words[MAX_WORDS];
};

struct insn {
	ZydisDecodedInstruction	is;
	ZydisDecodedOperand	operands[ZYDIS_MAX_OPERAND_COUNT];
};

static struct machine machine, at_switch, at_call, *pending;
static size_t nr_pending, room;
static ZydisDecoder decoder;
static GElf_Phdr text;
static u8 *verdicts;

static u64 fresh(void)
{
	static u64 count;

	return noise(++count);
}

static u64 reg(int nr)
{
	return nr < NR_REGS ? machine.regs[nr] : noise(nr);
}

static u64 memory(u64 addr)
{
	for (int i = 0; i < machine.nr_words; i++) {
		if (machine.words[i].addr == addr)
			return machine.words[i].value;
	}
	return noise(~addr);
}

static bool is_near(u64 a, u64 b)
{
	return a - b + STACK_REACH < 2 * STACK_REACH;
}

static void store(u64 addr, u64 value)
{
	const struct caller *caller = &machine.caller;
	int i = 0;

	while (i < machine.nr_words && machine.words[i].addr != addr)
		i++;
	if (i == machine.nr_words) {
		/* Pointers to locals must leave room for the rest. */
		if (i == MAX_WORDS || (value != caller->pc && value != caller->fp &&
				       value != caller->rbx && addr != caller->sp - 8 &&
				       (!is_near(value, caller->sp) || i >= MAX_WORDS - 4)))
			return;
		machine.nr_words++;
	}
	machine.words[i].addr = addr;
	/* A loop runs here without its bounds, and a return address of 0 would mean no caller. */
	machine.words[i].value = value ?: fresh();
}

/* The general register that @name is a part of, or NULL. */
static u64 *place_of(ZydisRegister name)
{
	static const u8 numbers[NR_REGS] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	unsigned int nr;

	nr = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
	     ZYDIS_REGISTER_RAX;
	return nr < NR_REGS ? &machine.regs[numbers[nr]] : NULL;
}

static u64 address_of(const ZydisDecodedOperand *operand)
{
	const u64 *base = place_of(operand->mem.base);

	return base && !operand->mem.index ? *base + operand->mem.disp.value : fresh();
}

static u64 get(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return operand->imm.value.u;
	if (operand->size != 64)
		return fresh();
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return memory(address_of(operand));
	return place_of(operand->reg.value) ? *place_of(operand->reg.value) : fresh();
}

static void put(const ZydisDecodedOperand *operand, u64 value)
{
	if (operand->size != 64)
		value = fresh();
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		store(address_of(operand), value);
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && place_of(operand->reg.value))
		*place_of(operand->reg.value) = value;
}

static void push(u64 value)
{
	machine.regs[RSP] -= 8;
	store(machine.regs[RSP], value);
}

static u64 pop(void)
{
	machine.regs[RSP] += 8;
	return memory(machine.regs[RSP] - 8);
}

static void execute(const struct insn *insn)
{
	const ZydisDecodedOperand *to = insn->operands, *from = to + 1;
	bool to_sp = to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->reg.value == ZYDIS_REGISTER_RSP;
	u64 value;

	switch (insn->is.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return push(get(to));
	case ZYDIS_MNEMONIC_PUSHFQ:
		return push(fresh());
	case ZYDIS_MNEMONIC_POP:
		return put(to, pop());
	case ZYDIS_MNEMONIC_POPFQ:
		pop();
		return;
	case ZYDIS_MNEMONIC_LEAVE:
		machine.regs[RSP] = machine.regs[RBP];
		machine.regs[RBP] = pop();
		return;
	case ZYDIS_MNEMONIC_MOV:
		return put(to, get(from));
	case ZYDIS_MNEMONIC_LEA:
		return put(to, address_of(from));
	case ZYDIS_MNEMONIC_ADD:
		return put(to, get(to) + get(from));
	case ZYDIS_MNEMONIC_SUB:
		value = get(from);
		/* alloca() */
		if (to_sp && from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			value = 0x1000 + (fresh() & 0xffff0);
		return put(to, get(to) - value);
	case ZYDIS_MNEMONIC_AND:
		/* The worst case, so that no rule is right by the luck of an aligned stack */
		value = get(from);
		return put(to, to_sp ? (get(to) & value) + value : get(to) & value);
	case ZYDIS_MNEMONIC_CALL:
		/* A callee's own frame overwrites the red zone. */
		for (int i = 0; i < machine.nr_words; i++) {
			if (machine.regs[RSP] - machine.words[i].addr - 1 < 128)
				machine.words[i].value = fresh();
		}
		for (int i = 0; i < 12; i++) {
			if (i != RBX && i != RBP && i != RSP)
				machine.regs[i] = fresh();
		}
		return;
	default:
		for (int i = 0; i < insn->is.operand_count; i++) {
			if (to[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				put(&to[i], fresh());
		}
	}
}

static u64 position(u64 pc)
{
	return pc - text.p_vaddr + text.p_offset;
}

static bool decode(u64 pc, struct insn *insn)
{
	u64 left = text.p_vaddr + text.p_filesz - pc;
	u8 code[ZYDIS_MAX_INSTRUCTION_LENGTH] = {}, map;

	if (!left || left > text.p_filesz)
		return false;
	left = min_t(u64, left, sizeof(code));
	memcpy(code, file + position(pc), left);
	if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, left, &insn->is, insn->operands)))
		return true;

	/* Zydis 4.0 lacks AVX-IFMA, SM3 and the like, which have the form of these two. */
	map = code[1] & 0x1f;
	code[2] = (code[2] & ~3) | 1;
	code[3] = map == 2 ? OPCODE_VPSHUFB : OPCODE_VPALIGNR;
	return code[0] == PREFIX_VEX && (map == 2 || map == 3) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, left, &insn->is,
						   insn->operands));
}

/* libdw runs a function's CFI from its start for each row, so keep the recent ones. */
static Dwarf_Frame *frame_at(u64 pc)
{
	static struct {
		Dwarf_Frame	*frame;
		Dwarf_Addr	start, end;
	} rows[4096], *row = rows;

	if (pc < row->start || pc >= row->end)
		row = &rows[pc / 64 % ARRAY_SIZE(rows)];
	if (pc < row->start || pc >= row->end) {
		free(row->frame);
		row->end = 0;
		row->frame = find_frame(pc, &row->end);
		/* libdw's start is too early after DW_CFA_restore_state. */
		row->start = pc;
	}
	return row->frame;
}

static bool is_same_frame(const struct caller *a, const struct caller *b)
{
	return a->outermost == b->outermost && a->sp == b->sp && a->pc == b->pc;
}

static bool cfi_finds_caller(bool with_registers)
{
	Dwarf_Frame *frame = frame_at(machine.pc);
	struct caller theirs;

	if (!frame)
		return false;
	theirs = ask_libdw(frame, machine.pc);
	return is_same_frame(&theirs, &machine.caller) &&
	       (!with_registers ||
		(theirs.fp == machine.caller.fp && theirs.rbx == machine.caller.rbx));
}

/* The CFI of some start files says only after endbr64 that there is no caller. */
static bool is_about_to_be_outermost(u64 pc)
{
	Dwarf_Addr end;
	Dwarf_Frame *frame = find_frame(pc + ENDBR_SIZE, &end);
	bool outermost = frame && ask_libdw(frame, pc + ENDBR_SIZE).outermost;

	free(frame);
	return outermost && !memcmp(file + position(pc), "\xf3\x0f\x1e\xfa", ENDBR_SIZE);
}

static enum verdict judge(Dwarf_Frame *frame, u64 pc)
{
	const struct caller *real = &machine.caller;
	struct caller ours, theirs;

	if (!ask_table(position(pc), &ours))
		return NO_RULE;
	theirs = ask_libdw(frame, machine.pc);
	if (ours.outermost && !theirs.outermost && is_about_to_be_outermost(pc))
		return CFI_WRONG;
	if ((!is_same_frame(&ours, real) && !is_same_frame(&ours, &theirs)) ||
	    (ours.fp && ours.fp != real->fp && ours.fp != theirs.fp) ||
	    (ours.rbx && ours.rbx != real->rbx && ours.rbx != theirs.rbx))
		return ours.guessed ? GUESSED_WRONG : PROVEN_WRONG;
	if (is_same_frame(&ours, &theirs))
		return ours.guessed ? GUESSED : PROVEN;
	/* No run can show that a thread's first function has a caller. */
	if (theirs.outermost)
		return ours.guessed ? GUESSED_WRONG : PROVEN_WRONG;
	return CFI_WRONG;
}

/*
 * CFI that is based on rbp does not say where rsp is, so a path that starts in the middle of a
 * function does not know.  The pops that end with that of rbp tell.
 */
static void align_with_epilogue(const struct insn *first)
{
	struct insn insn = *first;
	u64 pc = machine.pc;

	if (machine.regs[RBP] != machine.caller.sp - 16 || !cfi_finds_caller(false))
		return;
	for (int i = 0; i < MAX_POPS && insn.is.mnemonic == ZYDIS_MNEMONIC_POP; i++) {
		if (insn.operands->reg.value == ZYDIS_REGISTER_RBP) {
			u64 sp = machine.regs[RSP];

			machine.regs[RSP] = machine.regs[RBP] - 8 * i;
			if (!cfi_finds_caller(false))
				machine.regs[RSP] = sp;
			return;
		}
		pc += insn.is.length;
		if (!decode(pc, &insn))
			return;
	}
}

static void branch_to(u64 pc)
{
	if (nr_pending == room) {
		room = 2 * room + 64;
		pending = reallocarray(pending, room, sizeof(*pending)) ?: (err(1, NULL), NULL);
	}
	pending[nr_pending] = machine;
	pending[nr_pending++].pc = pc;
}

static bool is_padding(const struct insn *insn)
{
	return insn->is.mnemonic == ZYDIS_MNEMONIC_NOP || insn->is.mnemonic == ZYDIS_MNEMONIC_INT3;
}

/* Only the CFI can tell whether a call returns, and only if it was right before the call. */
static bool returns(bool was_right)
{
	u64 pc = machine.pc;
	struct insn next;
	bool right;

	while (decode(machine.pc, &next) && is_padding(&next) && frame_at(machine.pc))
		machine.pc += next.is.length;
	right = was_right ? cfi_finds_caller(true) : machine.pc == pc;
	machine.pc = pc;
	return right;
}

/* Returns whether the path goes on. */
static bool step(void)
{
	Dwarf_Frame *frame = frame_at(machine.pc);
	u8 *seen = &verdicts[machine.pc - text.p_vaddr];
	const ZydisDecodedOperand *operand;
	bool is_call, may_not_return, was_right, is_new;
	enum verdict verdict;
	struct insn insn;

	if (!frame || !decode(machine.pc, &insn))
		return false;
	operand = insn.operands;
	is_call = insn.is.mnemonic == ZYDIS_MNEMONIC_CALL;
	is_new = *seen == UNSEEN;
	if (insn.is.mnemonic == ZYDIS_MNEMONIC_POP)
		align_with_epilogue(&insn);

	/* A walk looks at the last byte of a call. */
	verdict = judge(frame, machine.pc);
	if (is_call)
		verdict = max(verdict, judge(frame, machine.pc + insn.is.length - 1));
	if (verdict > *seen)
		memset(seen, verdict, insn.is.length);
	if (!is_new)
		return false;

	may_not_return = is_call || insn.is.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
	was_right = may_not_return && cfi_finds_caller(true);
	machine.pc += insn.is.length;
	switch (insn.is.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			branch_to(machine.pc + operand->imm.value.s);
		else if (machine.regs[RSP] != machine.caller.sp - 8)
			at_switch = machine;
		return insn.is.meta.category == ZYDIS_CATEGORY_COND_BR;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_INTERRUPT:
		return false;
	default:
		break;
	}
	execute(&insn);
	if (is_call)
		at_call = machine;
	if (may_not_return)
		return returns(was_right);
	return insn.is.mnemonic != ZYDIS_MNEMONIC_UD2 && insn.is.mnemonic != ZYDIS_MNEMONIC_UD1 &&
	       insn.is.mnemonic != ZYDIS_MNEMONIC_HLT;
}

static void run_all_paths(void)
{
	for (branch_to(machine.pc); nr_pending; ) {
		machine = pending[--nr_pending];
		while (machine.pc - text.p_vaddr < text.p_filesz && step())
			;
	}
}

static bool resume(const struct machine *earlier, u64 pc)
{
	machine = *earlier;
	machine.pc = pc;
	return earlier->pc && cfi_finds_caller(true);
}

/*
 * Sets the machine up for code that no path has reached: a function, a case of the last switch
 * or a landing pad for the last call.  Only with @any, also the middle of some other function.
 */
static bool start_at(u64 pc, bool any)
{
	machine = (struct machine) { .pc = pc };
	for (int i = 0; i < NR_REGS; i++)
		machine.regs[i] = fresh();
	machine.regs[RSP] = (machine.regs[RSP] & ~15) | 8;
	machine.caller = ask_libdw(frame_at(pc), pc);
	if (any || (machine.caller.sp == machine.regs[RSP] + 8 &&
		    machine.caller.fp == machine.regs[RBP] &&
		    machine.caller.rbx == machine.regs[RBX]))
		return true;
	return resume(&at_switch, pc) || resume(&at_call, pc);
}

static void run_segment(bool any)
{
	struct insn insn;
	bool valid;

	for (u64 pc = text.p_vaddr; pc < text.p_vaddr + text.p_filesz; pc++) {
		if (verdicts[pc - text.p_vaddr] || !frame_at(pc))
			continue;
		valid = decode(pc, &insn);
		/* CFI that has a frame at a return is wrong, and cannot say who the caller is. */
		if (valid && !is_padding(&insn) && start_at(pc, any) &&
		    (insn.is.mnemonic != ZYDIS_MNEMONIC_RET ||
		     machine.caller.sp == machine.regs[RSP] + 8))
			run_all_paths();
		pc += valid ? insn.is.length - 1 : 0;
	}
}

static void report(u64 *bytes)
{
	static const char * const names[NR_VERDICTS] = {
		[CFI_WRONG] = "cfi", [GUESSED_WRONG] = "guess", [PROVEN_WRONG] = "proof",
	};

	for (u64 i = 0; i < text.p_filesz; i++) {
		bytes[verdicts[i]]++;
		if (names[verdicts[i]] && (!i || verdicts[i - 1] != verdicts[i]))
			printf("wrong %s %#lx\n", names[verdicts[i]], (long)(text.p_vaddr + i));
	}
}

int main(int argc, char **argv)
{
	u64 bytes[NR_VERDICTS] = {};
	Elf *elf;

	if (argc != 3)
		errx(2, "usage: emulate FILE TABLE");
	elf = open_rules(argv[1], argv[2]);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

	for (int i = 0; gelf_getphdr(elf, i, &text); i++) {
		if (text.p_type != PT_LOAD || !(text.p_flags & PF_X))
			continue;
		trim_to_code(elf, &text);
		verdicts = calloc(text.p_filesz, 1) ?: (err(1, NULL), NULL);
		run_segment(false);
		run_segment(true);
		report(bytes);
		free(verdicts);
	}
	for (int i = NO_RULE; i < NR_VERDICTS; i++)
		printf("%lu%c", (unsigned long)bytes[i], i == PROVEN_WRONG ? '\n' : ' ');
	return 0;
}
