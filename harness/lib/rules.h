/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Applies libdw's rules for a file, and those of a table as the kernel's decoder reads it, to
 * the machine of the program that includes this.  It shares no code with the converter.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <linux/kernel.h>
#include <linux/sframe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16 };

struct table {
	struct sframe_table	table;
	const char		*bytes;
};

/* The caller's registers.  A member of 0 is not known. */
struct caller {
	u64	sp, pc, fp, rbx;
	bool	outermost, signal, guessed;
};

static struct sframe_abi abi;
static struct table main_table, rbx_table;
static Dwarf_CFI *cfis[2];
static const char *file;

/* The machine.  Registers go by their DWARF numbers. */
static u64 reg(int nr);
static u64 memory(u64 addr);

static u64 noise(u64 x)
{
	x = (x + 1) * 0x9e3779b97f4a7c15;
	return (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
}

static u64 binary(u8 atom, u64 a, u64 b)
{
	switch (atom) {
	case DW_OP_plus:	return a + b;
	case DW_OP_minus:	return a - b;
	case DW_OP_mul:		return a * b;
	case DW_OP_and:		return a & b;
	case DW_OP_shl:		return a << (b & 63);
	case DW_OP_ge:		return (s64)a >= (s64)b;
	}
	return noise(a ^ b);
}

/* An operation that it does not know gives noise, which no table's rule equals. */
static u64 run(const Dwarf_Op *ops, size_t nr, u64 pc, u64 cfa)
{
	u64 stack[64] = {}, *top = stack + 8;

	for (const Dwarf_Op *op = ops; op < ops + nr && top > stack && top < stack + 60; op++) {
		u8 atom = op->atom;

		if (atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
			*++top = atom - DW_OP_lit0;
		else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
			*++top = op->number;
		else if (atom == DW_OP_breg0 + RIP && !sframe_abi_has_link(&abi))
			*++top = pc + op->number;
		else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
			*++top = reg(atom - DW_OP_breg0) + op->number;
		else if (atom == DW_OP_bregx)
			*++top = reg(op->number) + op->number2;
		else if (atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (atom == DW_OP_deref)
			*top = memory(*top);
		else if (atom != DW_OP_stack_value && top--)
			*top = binary(atom, top[0], top[1]);
	}
	return *top;
}

static u64 libdw_register(Dwarf_Frame *frame, int nr, u64 pc, u64 cfa)
{
	Dwarf_Op room[3], *ops;
	size_t nr_ops;
	u64 value;

	if (dwarf_frame_register(frame, nr, room, &ops, &nr_ops))
		return 0;
	/* libdw 0.188 does not know that rbx is kept across a call. */
	if (!nr_ops)
		return !ops || (nr == RBX && !sframe_abi_has_link(&abi)) ? reg(nr) : 0;
	if (ops[0].atom == DW_OP_regx)
		return reg(ops[0].number);
	value = run(ops, nr_ops, pc, cfa);
	return ops[nr_ops - 1].atom == DW_OP_stack_value ? value : memory(value);
}

static struct caller ask_libdw(Dwarf_Frame *frame, u64 pc)
{
	struct caller caller = {};
	int ra = dwarf_frame_info(frame, NULL, NULL, &caller.signal);
	Dwarf_Op *ops;
	size_t nr;
	u64 cfa;

	cfa = dwarf_frame_cfa(frame, &ops, &nr) ? 0 : run(ops, nr, pc, 0);
	caller.pc = libdw_register(frame, ra, pc, cfa);
	/* libdw takes a scratch register for lost, even if it is named as the return column. */
	if (!caller.pc && sframe_abi_has_link(&abi) && ra != abi.link)
		caller.pc = reg(ra);
	if (!caller.pc)
		return (struct caller) { .outermost = true };
	/* On s390x it is saved too, but noise does not know that to be the same. */
	caller.sp = abi.cfa_bias ? cfa - abi.cfa_bias : libdw_register(frame, abi.sp, pc, cfa);
	caller.fp = libdw_register(frame, abi.fp, pc, cfa);
	caller.rbx = libdw_register(frame, RBX, pc, cfa);
	return caller;
}

static u64 evaluate(const struct unwind_expr *expr, u64 cfa, u64 index)
{
	u64 value = (expr->base == UNWIND_BASE_CFA ? cfa : reg(expr->base)) + expr->offset;

	if (expr->base == UNWIND_NO_REG)
		return 0;
	return expr->deref ? memory(value + 8 * index) + expr->addend : value;
}

static bool ask_table(u64 pos, struct caller *caller)
{
	struct unwind_rule rule;
	int ret = sframe_find_rule(&main_table.table, pos, &rule);

	if (ret == -ENOENT)
		return false;
	if (ret)
		errx(1, "the table is malformed at %#lx", (long)pos);

	*caller = (struct caller) { .outermost = rule.flags & UNWIND_RULE_OUTERMOST };
	if (caller->outermost)
		return true;
	caller->signal = rule.flags & UNWIND_RULE_SIGNAL;
	caller->sp = evaluate(&rule.cfa, 0,
			      rule.flags & UNWIND_RULE_INDEXED ? reg(rule.cfa_index) : 0);
	if (rule.flags & UNWIND_RULE_CHAINED)
		caller->sp = memory(caller->sp - rule.cfa.addend + rule.cfa_field) +
			     rule.cfa.addend;
	caller->guessed = rule.flags & UNWIND_RULE_GUESSED;
	caller->pc = evaluate(&rule.ra, caller->sp, 0);
	caller->fp = rule.nr_saved ? evaluate(rule.saved, caller->sp, 0) : reg(abi.fp);
	if (rbx_table.bytes && !sframe_find_rule(&rbx_table.table, pos, &rule))
		caller->rbx = rule.nr_saved ? evaluate(rule.saved, caller->sp, 0) : reg(RBX);
	return true;
}

static Dwarf_Frame *find_frame(u64 pc, Dwarf_Addr *end)
{
	Dwarf_Frame *frame;

	for (int i = 0; i < 2; i++) {
		if (cfis[i] && !dwarf_cfi_addrframe(cfis[i], pc, &frame)) {
			dwarf_frame_info(frame, NULL, end, NULL);
			return frame;
		}
	}
	return NULL;
}

/* A segment can have gigabytes of data after its code, in which no address has a rule. */
static void trim_to_code(Elf *elf, GElf_Phdr *text)
{
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;
	u64 size = 0;

	while ((scn = elf_nextscn(elf, scn)) && gelf_getshdr(scn, &shdr)) {
		if (shdr.sh_flags & SHF_EXECINSTR && shdr.sh_addr - text->p_vaddr < text->p_filesz)
			size = max_t(u64, size, shdr.sh_addr + shdr.sh_size - text->p_vaddr);
	}
	text->p_filesz = size ?: text->p_filesz;
}

static int read_table(struct sframe_table *table, void *dst, u64 offset, size_t len)
{
	memcpy(dst, container_of(table, struct table, table)->bytes + offset, len);
	return 0;
}

static Elf *open_elf(const char *path)
{
	return elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL) ?:
	       (errx(1, "%s: %s", path, elf_errmsg(-1)), NULL);
}

static Elf_Scn *find_section(Elf *elf, const char *name)
{
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;
	size_t names;

	while (!elf_getshdrstrndx(elf, &names) && (scn = elf_nextscn(elf, scn))) {
		if (!strcmp(elf_strptr(elf, names, gelf_getshdr(scn, &shdr)->sh_name) ?: "", name))
			break;
	}
	return scn;
}

static void open_table(struct table *table, Elf *elf, const char *name)
{
	Elf_Data *data = elf_getdata(find_section(elf, name), NULL);

	if (!data || !data->d_size)
		return;
	*table = (struct table) {
		.table = { read_table, data->d_size, &abi, .extended = true },
		.bytes = data->d_buf,
	};
	if (sframe_open(&table->table))
		errx(1, "%s has a bad header", name);
}

static struct sframe_abi abi_of(Elf *elf)
{
	GElf_Ehdr ehdr = {};

	gelf_getehdr(elf, &ehdr);
	return ehdr.e_machine == EM_AARCH64 ? (struct sframe_abi)SFRAME_ABI_ARM64 :
	       ehdr.e_machine == EM_S390 ? (struct sframe_abi)SFRAME_ABI_S390X :
					   (struct sframe_abi)SFRAME_ABI_X86_64;
}

static Elf *open_rules(const char *path, const char *table_path)
{
	Elf *elf, *tables;

	elf_version(EV_CURRENT);
	elf = open_elf(path);
	file = elf_rawfile(elf, NULL);
	abi = abi_of(elf);
	tables = open_elf(table_path);
	open_table(&main_table, tables, ".sframe");
	open_table(&rbx_table, tables, ".sframe.rbx");
	if (!main_table.bytes)
		errx(1, "there is no table");

	cfis[0] = dwarf_getcfi_elf(elf);
	if (find_section(elf, ".debug_frame") || find_section(elf, ".zdebug_frame"))
		cfis[1] = dwarf_getcfi(dwarf_begin_elf(elf, DWARF_C_READ, NULL));
	return elf;
}
