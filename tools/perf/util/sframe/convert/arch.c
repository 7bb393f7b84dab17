// SPDX-License-Identifier: GPL-2.0
/* The architectures whose files can be converted, on any host. */
#include <linux/kernel.h>

#include "arch.h"

static const char * const x86_names[UNWIND_NR_REGS] = {
	"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
};

static const char * const arm64_names[UNWIND_NR_REGS] = { [31] = "sp" };

static const char * const s390x_names[UNWIND_NR_REGS] = {
	[16] = "f0", "f2", "f4", "f6", "f1", "f3", "f5", "f7",
};

const struct sframe_arch sframe_x86_64 = {
	.abi = SFRAME_ABI_X86_64, .machine = EM_X86_64, .nr_regs = 16, .ra_offset = RA_OFFSET,
	.names = x86_names, .prefix = 'r',
};

static const struct sframe_arch arm64 = {
	.abi = SFRAME_ABI_ARM64, .machine = EM_AARCH64, .nr_regs = 32,
	.names = arm64_names, .prefix = 'x',
};

static const struct sframe_arch s390x = {
	.abi = SFRAME_ABI_S390X, .machine = EM_S390, .nr_regs = 24,
	.names = s390x_names, .prefix = 'r',
};

/* Returns the architecture of the ELF header with these fields, or NULL if it is not supported. */
const struct sframe_arch *sframe_arch__find(const unsigned char *ident, unsigned int machine)
{
	static const struct sframe_arch * const all[] = { &sframe_x86_64, &arm64, &s390x };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i]->machine == machine && ident[EI_CLASS] == ELFCLASS64 &&
		    ident[EI_DATA] == (all[i]->abi.big_endian ? ELFDATA2MSB : ELFDATA2LSB))
			return all[i];
	}
	return NULL;
}

/* Reads an integer of @size bytes, at most 8, in the byte order of @arch. */
u64 sframe_arch__load(const struct sframe_arch *arch, const u8 *bytes, size_t size)
{
	u64 value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[arch->abi.big_endian ? i : size - 1 - i];
	return value;
}

/* Returns the rule that holds at the first instruction of any function. */
struct unwind_rule sframe_arch__entry_rule(const struct sframe_arch *arch)
{
	return (struct unwind_rule) {
		.cfa = { .base = arch->abi.sp, .offset = -arch->ra_offset },
		.ra = sframe_arch__entry_ra(arch),
		.saved_reg = { arch->abi.fp },
	};
}
