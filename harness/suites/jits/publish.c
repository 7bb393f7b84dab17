// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: publish gdb|libgcc|jitdump|nothing
 *
 * A JIT compiler that publishes CFI in that way.  Each turn writes a function with another frame
 * size to the same address, and that function calls mark().  It never returns, so its instructions
 * prove no rule.  Its frame is full of return addresses in decoy(), which an old rule would find.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <execinfo.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME		__attribute__((__noipa__))
#define NR_TURNS	300
/* Functions that are never run, so that the one that is has many on each side in a list or tree */
#define NR_OTHERS	400
#define SLOT		32
#define MARK_FD		900

void __register_frame(void *section);
void __deregister_frame(void *section);

struct __attribute__((__packed__)) eh_frame {
	uint32_t	cie_size, id;
	uint8_t		cie[16];
	uint32_t	fde_size, cie_distance;
	uint64_t	start, size;
	uint8_t		fde[16];
	uint32_t	terminator;
};

struct object {
	Elf64_Ehdr	ehdr;
	Elf64_Shdr	null, text, frames, symbols, strings;
	Elf64_Sym	no_symbol, symbol;
	char		names[48];
	struct eh_frame	eh_frame;
};

struct entry {
	struct entry	*next, *prev;
	struct object	*object;
	uint64_t	size;
};

struct {
	uint32_t	version, action;
	struct entry	*relevant, *first;
} __jit_debug_descriptor = { 1 };

static const char *way;
static jmp_buf back;
static int turn, dump;
static void *decoy_address, *in_main;

FRAME void __jit_debug_register_code(void)
{
}

/* The function has a frame of @size bytes, a multiple of 16, and calls its argument. */
static void compile(uint8_t *code, int size, struct eh_frame *cfi)
{
	*cfi = (struct eh_frame) {
		.cie_size = 20, .fde_size = 36, .cie_distance = 28,
		.start = (uintptr_t)code, .size = SLOT,
	};
#ifdef __aarch64__
	/* stp x29, x30, [sp, #-size]!; mov x29, #0; blr x0; brk */
	memcpy(code, (uint32_t[]) { 0xa9807bfd, 0xd280001d, 0xd63f0000, 0xd4200000 }, 16);
	*(uint32_t *)code |= (-size / 8 & 0x7f) << 15;
	memcpy(cfi->cie, (uint8_t[]) { 1, 'z', 'R', 0, 4, 0x78, 30, 1, 0, 0x0c, 31, 0 }, 12);
	memcpy(cfi->fde, (uint8_t[]) { 0, 0x41, 14, size, 0x9d, size / 8, 0x9e, size / 8 - 1 }, 8);
#else
	/* sub $size - 8, %rsp; call *%rdi; ud2 */
	memcpy(code, (uint8_t[]) { 0x48, 0x83, 0xec, size - 8, 0xff, 0xd7, 0x0f, 0x0b }, 8);
	memcpy(cfi->cie, (uint8_t[]) { 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0, 12, 7, 8, 0x90, 1 }, 14);
	memcpy(cfi->fde, (uint8_t[]) { 0, 0x44, 0x0e, size }, 4);
#endif
	__builtin___clear_cache((char *)code, (char *)code + SLOT);
}

#define PART(member, size)	.sh_offset = offsetof(struct object, member), .sh_size = size

static void describe(struct object *object, uint8_t *code, int number)
{
	object->ehdr = (Elf64_Ehdr) {
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_REL, .e_version = EV_CURRENT, .e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct object, null), .e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 5, .e_shstrndx = 4,
#ifdef __aarch64__
		.e_machine = EM_AARCH64,
#else
		.e_machine = EM_X86_64,
#endif
	};
	object->text = (Elf64_Shdr) {
		1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, (uintptr_t)code, .sh_size = SLOT,
	};
	object->frames = (Elf64_Shdr) {
		7, SHT_PROGBITS, SHF_ALLOC, PART(eh_frame, sizeof(struct eh_frame)),
	};
	object->symbols = (Elf64_Shdr) {
		0, SHT_SYMTAB, PART(no_symbol, 2 * sizeof(Elf64_Sym)), .sh_link = 4, .sh_info = 1,
		.sh_entsize = sizeof(Elf64_Sym),
	};
	object->strings = (Elf64_Shdr) { 0, SHT_STRTAB, PART(names, sizeof(object->names)) };
	object->symbol = (Elf64_Sym) { 17, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, 0, SLOT };
	memcpy(object->names, "\0.text\0.eh_frame", 17);
	sprintf(object->names + 17, "turn_%d", number);
}

static void tell_gdb(int action, struct entry *entry)
{
	__jit_debug_descriptor.action = action;
	__jit_debug_descriptor.relevant = entry;
	__jit_debug_register_code();
}

static void put(const void *bytes, size_t size)
{
	if (write(dump, bytes, size) != (ssize_t)size)
		exit(1);
}

static void open_dump(void)
{
	char path[32];

	sprintf(path, "/tmp/jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	put((uint32_t[10]) { 0x4a695444, 1, 40 }, 40);
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		exit(1);
}

static void write_dump(uint8_t *code, const struct eh_frame *cfi)
{
	put((uint32_t[4]) { 4, 40 + sizeof(*cfi) }, 16);
	put((uint64_t[3]) { sizeof(*cfi) }, 24);
	put(cfi, sizeof(*cfi));
	put((uint32_t[6]) { 0, 56 + 2 + SLOT }, 24);
	put((uint64_t[4]) { (uintptr_t)code, (uintptr_t)code, SLOT }, 32);
	put("f", 2);
	put(code, SLOT);
}

/* Nothing is ever freed, so what has been withdrawn is still there to mislead. */
static struct entry *publish(uint8_t *code, int size, int number)
{
	struct entry *entry = calloc(1, sizeof(*entry));

	entry->object = calloc(1, sizeof(struct object));
	entry->size = sizeof(struct object);
	compile(code, size, &entry->object->eh_frame);
	describe(entry->object, code, number);
	if (!strcmp(way, "libgcc")) {
		__register_frame(&entry->object->eh_frame);
	} else if (!strcmp(way, "jitdump")) {
		write_dump(code, &entry->object->eh_frame);
	} else if (!strcmp(way, "gdb")) {
		entry->next = __jit_debug_descriptor.first;
		if (entry->next)
			entry->next->prev = entry;
		__jit_debug_descriptor.first = entry;
		tell_gdb(1, entry);
	}
	return entry;
}

static void withdraw(struct entry *entry)
{
	if (!strcmp(way, "libgcc")) {
		__deregister_frame(&entry->object->eh_frame);
	} else if (!strcmp(way, "gdb")) {
		*(entry->prev ? &entry->prev->next : &__jit_debug_descriptor.first) = entry->next;
		if (entry->next)
			entry->next->prev = entry->prev;
		tell_gdb(2, entry);
	}
}

static FRAME void mark(void)
{
	void *frames[4];

	/* libgcc must agree with the CFI.  It also sorts a section when it first uses that. */
	if (!strcmp(way, "libgcc") && turn % 3 == 2 &&
	    (backtrace(frames, 4) != 4 || frames[3] != in_main))
		exit(1);
	lseek(MARK_FD, turn, SEEK_SET);
	longjmp(back, 1);
}

static FRAME void *return_address(void)
{
	return __builtin_return_address(0);
}

static FRAME void decoy(void)
{
	decoy_address = return_address();
}

static FRAME void fill_stack(void)
{
	void *words[64];

	for (int i = 0; i < 64; i++)
		words[i] = decoy_address;
	asm volatile("" : : "r" (words) : "memory");
}

static FRAME void run(uint8_t *code)
{
	in_main = __builtin_return_address(0);
	if (setjmp(back))
		return;
	fill_stack();
	((void (*)(void (*)(void)))code)(mark);
	abort();
}

int main(int argc, char **argv)
{
	uint8_t *code = mmap(NULL, (NR_OTHERS + 1) * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *reused = code + NR_OTHERS / 2 * SLOT;
	int nr_others = 0;

	way = argv[argc - 1];
	decoy();
	if (!strcmp(way, "jitdump"))
		open_dump();
	for (; turn < NR_TURNS; turn++) {
		/* Each size serves for two turns, whose functions differ only in name. */
		struct entry *entry = publish(reused, 32 + turn / 2 % 5 * 16, turn);

		for (; nr_others <= NR_OTHERS && nr_others < 40 * turn; nr_others++) {
			if (code + nr_others * SLOT != reused)
				publish(code + nr_others * SLOT, 32, -1);
		}
		run(reused);
		withdraw(entry);
	}
	return 0;
}
