// SPDX-License-Identifier: GPL-2.0
/* Writes first inputs for the walk's fuzzers into the current directory. */
#include <stdio.h>
#include <string.h>

#include "builder.h"
#include "walk.h"

#define FUNCTION(nr)	.start = FILE_TEXT + 0x40 * (nr), .size = 0x40

/* By SFrame's number for the ABI, with the code of a call and of a signal trampoline. */
static const struct {
	int		sp, fp;
	const char	code[24];
} abis[] = {
	[2] = { 31, 29, "\0\0\0\x94\xfd\x03\0\x91\x68\x11\x80\xd2\x01\0\0\xd4" },
	[3] = { 7, 6, "\xff\x54\x24\x08\x55\x48\x89\xe5\x48\xc7\xc0\x0f\0\0\0\x0f\x05" },
	[4] = { 15, 11, "\xa7\xe5\0\0\x07\x07\x07\x07\x0a\x0f\0\0\x0a\x77" },
};

static int write_seed(const struct sf_format *format, int nr)
{
	int sp = abis[format->abi].sp << 3 | 1, fp = abis[format->abi].fp << 3 | 1;
	const struct sf_func funcs[] = {
		{ FUNCTION(0), SF_ROWS(SF_SP(0, 8), SF_SP(1, 16, -8), SF_FP(16, 16, -8, -16)) },
		{ FUNCTION(1), SF_ROWS(SF_SP(0, 32, -16)), .start_bytes = 2, .word_bytes = 4 },
		{ FUNCTION(2), SF_ROWS(SF_SP(0, 8), SF_SP(11, 16)), .repeats = true, .repeat = 16 },
		{ FUNCTION(3), SF_ROWS(SF_OUTERMOST(0)) },
		{ FUNCTION(4), SF_ROWS(SF_FLEX(0, sp, 16, 2, -8),
				       SF_FLEX(8, fp | 2, 8, 2, -8, 2, 0)),
		  .flexible = true, .word_bytes = 2 },
		{ FUNCTION(5), SF_ROWS(SF_SP(0, 16)), .signal = true },
	};
	struct input input = { .room = 40, .start_stack = STACK_END - 0x100, .sp = STACK };
	char name[32], table[1024];
	size_t size;
	FILE *file;

	/* The kernel's extensions of version 3 are for side tables. */
	input.side = format->version == 3 || nr % 2;
	input.troubles = 1 << (format->version * 7 + nr) % (WORK_LATE + 1);
	input.luck = 0x77777777;
	input.pc = FILE_TEXT + 0x40 * nr + 4;
	for (int i = 0; i < 34; i++)
		input.regs[i] = i == abis[format->abi].fp ? STACK + 0x20 : FILE_TEXT + 0x44;
	for (int i = 0; i < 64; i++)
		input.stack[i] = i % 2 ? FILE_TEXT + 0x40 * (i / 2 % 3 * nr) + 4 :
					 STACK + 8 * i + 16;
	memcpy(input.code, abis[format->abi].code, sizeof(abis->code));
	size = sf_build(table, sizeof(table), format, funcs, format->version == 3 ? 6 : 4);

	snprintf(name, sizeof(name), "abi%u-v%u-%d", format->abi, format->version, nr);
	file = fopen(name, "w");
	return !file || !fwrite(&input, sizeof(input), 1, file) || !fwrite(table, size, 1, file) ||
	       fclose(file);
}

int main(void)
{
	struct sf_format format = {};
	int failed = 0;

	for (format.abi = 2; format.abi <= 4; format.abi++) {
		for (format.version = 1; format.version <= 3; format.version++) {
			format.pc_relative = format.version == 3;
			for (int nr = 0; nr < 7; nr++)
				failed |= write_seed(&format, nr);
		}
	}
	return failed;
}
