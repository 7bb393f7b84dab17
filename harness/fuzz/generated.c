// SPDX-License-Identifier: GPL-2.0
/*
 * What perf makes of the memory of a process that has generated code.  Each answer must have a
 * form that the kernel takes, and a name that perf can read back.
 *
 * The made-up process has the input twice.  At POINTERS each byte has become a word that points to
 * one of the first 256 of those words.  At BYTES the input is as it is.
 */
#include <string.h>

#include <libelf.h>
#include <linux/kernel.h>

#include "fuzz.h"
#include "util/interp/scopes.h"
#include "util/sframe/generated/hotspot/hotspot.h"
#include "util/sframe/generated/hotspot/vm.h"
#include "util/sframe/generated/memory.h"
#include "util/sframe/generated/published/sources.h"
#include "util/sframe/generated/symbols.h"

#define MAX_INPUT	4096
#define POINTERS	0
#define BYTES		(MAX_INPUT * sizeof(u64))
/* GDB's descriptor, and its one entry, which is for the input */
#define DESCRIPTOR	(BYTES + MAX_INPUT)
#define ENTRY		(DESCRIPTOR + 24)

/* The end of an input, so that any file is a good seed once this has been appended */
struct tail {
	u8	target;
	u8	kind;
	u16	addr;
};

static u64 memory[(DESCRIPTOR + 1024) / sizeof(u64)];

u64 gen_symbols__next(struct gen_search *search, const char *name)
{
	search->data = POINTERS + sizeof(u64);
	search->data_size = 4 * sizeof(u64);
	return search->next++ ? 0 : DESCRIPTOR;
}

static void lay_out(const u8 *input, size_t size)
{
	memset(memory, 0, sizeof(memory));
	for (size_t i = 0; i < size; i++)
		memory[i] = input[i] * sizeof(u64);
	memcpy((u8 *)memory + BYTES, input, size);
	memcpy((u8 *)memory + DESCRIPTOR, (u64[]) { 1, 0, ENTRY, 0, 0, BYTES, size }, 56);
	gen_memory__open(file_of(memory, sizeof(memory)));
	gen_memory__forget();
}

/* A field lies in one of the first words of its object, or with an odd byte in the raw input. */
static void make_up_jvm(const u8 *input, size_t size, u8 version)
{
	vm_version = 17 + version % 10;
	for (size_t i = 0; i < NR_VM_FIELDS; i++) {
		u8 byte = input[size - 1 - i % size];

		vm_fields[i].offset = (byte >> 4) * sizeof(u64) + (byte & 1 ? BYTES : 0);
		vm_fields[i].size = (byte >> 1 & 7) ? 1 << (byte >> 2 & 3) : 0;
	}
}

static void ask_jvm(const struct unwind_generated_request *request, u8 what,
		    struct gen_answer *answer)
{
	struct vm_blob blob = { request->addr % 2048, BYTES, request->end, what & 0xf0, "nmethod" };

	if (what % 4 == 0) {
		hotspot__answer(request, answer);
	} else if (what % 4 == 1) {
		vm_method__answer(blob.addr, answer);
	} else if (what % 4 == 2) {
		vm_interpreter__answer(blob.addr, answer);
	} else {
		gen_answer__init(answer, blob.code, blob.end);
		vm_nmethod__answer(&blob, answer);
	}
}

static void check(struct gen_answer *answer)
{
	const struct unwind_generated_block *block = gen_answer__finish(answer);
	const struct unwind_generated_row *rows = (void *)answer->rows.data;
	size_t bytes = 0;
	void *scopes;

	REQUIRE(block && block->name_size <= UNWIND_GENERATED_MAX_NAME);
	for (u32 i = 0; i < block->nr_rows; i++) {
		REQUIRE(!i || rows[i].start > rows[i - 1].start);
		REQUIRE(rows[i].cfa.reg <= GEN_NO_REG && rows[i].ra.reg <= GEN_NO_REG &&
			rows[i].fp.reg <= GEN_NO_REG);
	}
	if (!block->name_size)
		return;
	scopes = interp_scopes__read((u64 *)answer->name.data, block->name_size / sizeof(u64),
				     &bytes);
	REQUIRE(scopes);
	free(scopes);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	struct unwind_generated_request request = { .start = BYTES };
	struct gen_answer answer;
	struct gen_cfi cfi = {};
	struct tail tail;

	if (size <= sizeof(tail) || size > MAX_INPUT)
		return -1;
	size -= sizeof(tail);
	memcpy(&tail, input + size, sizeof(tail));
	elf_version(EV_CURRENT);
	lay_out(input, size);
	request.addr = BYTES + tail.addr % size;
	request.end = BYTES + size;
	request.kind = tail.kind % 2;
	gen_answer__init(&answer, request.addr, request.addr + 1);

	if (tail.target % 3 == 0) {
		gen_published__locate();
		gen_published__answer(&request, &answer);
	} else if (tail.target % 3 == 1) {
		if (gen_cfi__read(&cfi, BYTES, BYTES, size))
			gen_cfi__answer(&cfi, gen_cfi__range(&cfi).start + tail.addr, &answer);
		gen_cfi__exit(&cfi);
	} else {
		make_up_jvm(input, size, tail.target);
		ask_jvm(&request, tail.kind, &answer);
	}
	check(&answer);
	gen_answer__exit(&answer);
	return 0;
}
