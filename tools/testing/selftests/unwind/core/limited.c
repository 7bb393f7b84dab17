// SPDX-License-Identifier: GPL-2.0
/* See limited.h. */
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "limited.h"

/* Defined by the linker. */
extern char __ehdr_start[];

struct perf_event_attr attr;
struct recorder rec;
struct stack stack;
struct expected_stack *expected;

static long max_depth;

int limits_setup(void)
{
	int err = write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory");

	max_depth = read_sysctl("unwind_user_max_depth");
	expected = expected_new();
	if (!err && mkdir(CGROUP, 0755) && errno != EEXIST)
		err = -errno;
	return err ?: write_file(CGROUP "/memory.max", "128M") ?:
	       write_file(CGROUP "/cgroup.procs", "0") ?: attr_init_trigger(&attr);
}

int limits_teardown(void)
{
	int err = write_sysctl("unwind_user_max_depth", max_depth);

	err = write_file(CGROUP_ROOT "/cgroup.procs", "0") ?: err;
	/* This fails while a FUSE server is still in the cgroup.  The next test tries again. */
	rmdir(CGROUP);
	return err;
}

static const struct sf_format version_2 = { .version = 2 };

/* The first page of a library.  Any further program headers follow the two real ones. */
struct image {
	Elf64_Ehdr	ehdr;
	char		code[CODE_SLOT];
	char		table[PAGE - sizeof(Elf64_Ehdr) - CODE_SLOT - 2 * sizeof(Elf64_Phdr)];
	Elf64_Phdr	phdrs[2];
};

void *map_library(int fd, int nr_phdrs, bool hole)
{
	const size_t code = offsetof(struct image, code), table = offsetof(struct image, table);
	const struct sf_func func = {
		-CODE_SLOT, CODE_SLOT, SF_ROWS(SF_SP(0, CODE_FRAME, -16))
	};
	size_t size = PAGE + (nr_phdrs - 2) * sizeof(Elf64_Phdr);
	struct image *image = calloc(1, size);
	char *text;

	memcpy(&image->ehdr, __ehdr_start, sizeof(image->ehdr));
	image->ehdr.e_phoff = offsetof(struct image, phdrs);
	image->ehdr.e_phnum = nr_phdrs;
	memcpy(image->code, jit_code, CODE_SLOT);
	image->phdrs[0] = (Elf64_Phdr) { .p_type = PT_LOAD, .p_filesz = PAGE };
	image->phdrs[1] = (Elf64_Phdr) {
		.p_type = PT_GNU_SFRAME, .p_offset = table, .p_vaddr = table,
		.p_filesz = sf_build(image->table, sizeof(image->table), &version_2, &func, 1),
	};

	if (write(fd, image, hole ? PAGE : size) < 0 || ftruncate(fd, size))
		abort();
	free(image);
	text = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	return text == MAP_FAILED ? NULL : text + code;
}
