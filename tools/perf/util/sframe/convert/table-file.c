// SPDX-License-Identifier: GPL-2.0
/*
 * The file format for side tables.  It is ELF, so that "readelf --sframe" can show them.
 *
 * Everything before the tables has a fixed size, and is determined by the sizes of the tables.
 * So a header is validated by making it again and comparing.  In a cache entry, the list of the
 * code that was read follows the last section.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <internal/lib.h>

#include "../../../../../kernel/unwind/tables/sframe_format.h"
#include "util/debug.h"
#include "../sframe.h"
#include "table-file.h"

enum { SECTION_NONE, SECTION_MAIN, SECTION_RBX, SECTION_DIGESTS, SECTION_NAMES, NR_SECTIONS };

struct header {
	Elf64_Ehdr		ehdr;
	Elf64_Shdr		shdrs[NR_SECTIONS];
	char			names[NR_SECTIONS][16];
	struct sframe_digests	digests;
};

static void make_header(struct header *header, const struct sframe_arch *arch, size_t main_size,
			size_t rbx_size, const struct sframe_digests *digests)
{
	const struct sframe_abi *abi = &arch->abi;
	const size_t places[NR_SECTIONS][2] = {
		[SECTION_MAIN]		= { sizeof(*header), main_size },
		[SECTION_RBX]		= { sizeof(*header) + main_size, rbx_size },
		[SECTION_DIGESTS]	= { offsetof(struct header, digests), sizeof(*digests) },
		[SECTION_NAMES]		= { offsetof(struct header, names), sizeof(header->names) },
	};

	*header = (struct header) {
		.ehdr = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
				     abi->big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_NONE,
			.e_machine = sframe_order(abi, (u16)arch->machine),
			.e_version = sframe_order(abi, (u32)EV_CURRENT),
			.e_shoff = sframe_order(abi, (u64)offsetof(struct header, shdrs)),
			.e_ehsize = sframe_order(abi, (u16)sizeof(Elf64_Ehdr)),
			.e_shentsize = sframe_order(abi, (u16)sizeof(Elf64_Shdr)),
			.e_shnum = sframe_order(abi, (u16)NR_SECTIONS),
			.e_shstrndx = sframe_order(abi, (u16)SECTION_NAMES),
		},
		.names = { "", ".sframe", ".sframe.rbx", ".perf.stamp", ".shstrtab" },
		.digests = *digests,
	};
	for (int i = SECTION_MAIN; i < NR_SECTIONS; i++) {
		u32 type = i == SECTION_NAMES ? SHT_STRTAB : SHT_PROGBITS;

		header->shdrs[i] = (Elf64_Shdr) {
			.sh_name = sframe_order(abi, (u32)(i * sizeof(*header->names))),
			.sh_type = sframe_order(abi, (u32)type),
			.sh_offset = sframe_order(abi, (u64)places[i][0]),
			.sh_size = sframe_order(abi, (u64)places[i][1]),
			.sh_addralign = sframe_order(abi, (u64)1),
		};
	}
}

u64 sframe_tables__file_size(const struct sframe_tables *tables)
{
	return sizeof(struct header) + tables->main.size + tables->rbx.size + tables->reads.size;
}

/* Writes @tables to @fd, which may be a pipe.  That takes sframe_tables__file_size() bytes. */
int sframe_tables__write(const struct sframe_tables *tables, const struct sframe_digests *digests,
			 int fd)
{
	struct header header;

	make_header(&header, tables->arch, tables->main.size, tables->rbx.size, digests);
	if (writen(fd, &header, sizeof(header)) < 0 ||
	    writen(fd, tables->main.data, tables->main.size) < 0 ||
	    writen(fd, tables->rbx.data, tables->rbx.size) < 0 ||
	    writen(fd, tables->reads.data, tables->reads.size) < 0)
		return -errno;
	return 0;
}

/* Converts the file @fd and writes its tables to the file @output, without using the cache. */
int sframe__convert_file(int fd, const char *path, const char *output)
{
	static const struct sframe_digests no_digests;
	struct sframe_tables tables = {};
	struct sframe_source source;
	int out, err;

	err = sframe_source__open(&source, fd, path) ?: sframe_source__convert(&source, &tables);
	sframe_source__close(&source);
	if (!err && !tables.main.size)
		err = -ENODATA;

	if (!err) {
		out = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		err = out < 0 ? -errno : sframe_tables__write(&tables, &no_digests, out);
		if (out >= 0 && close(out))
			err = -errno;
		if (err)
			pr_err("Cannot write %s\n", output);
	}
	sframe_tables__exit(&tables);
	return err;
}

static int read_table(struct sframe_bytes *bytes, u64 pos, u64 size, int fd)
{
	bytes->data = malloc(size + 1);
	if (!bytes->data)
		return -ENOMEM;
	bytes->size = size;
	bytes->room = bytes->size;
	return preadn(fd, bytes->data, size, pos) == (ssize_t)size ? 0 : -EBADMSG;
}

/*
 * Reads what sframe_tables__write() wrote.  Returns -ENOEXEC if @fd has another format.  The
 * caller frees @tables with sframe_tables__exit(), even on failure.
 */
int sframe_tables__read(struct sframe_tables *tables, struct sframe_digests *digests, int fd)
{
	struct header header, expected;
	u64 main_size, rbx_size, reads_size;
	const struct sframe_arch *arch;
	struct stat st;

	*tables = (struct sframe_tables) {};
	if (fstat(fd, &st) || preadn(fd, &header, sizeof(header), 0) != sizeof(header))
		return -ENOEXEC;

	arch = sframe_arch__find(header.ehdr.e_ident, header.ehdr.e_machine) ?:
	       sframe_arch__find(header.ehdr.e_ident, __builtin_bswap16(header.ehdr.e_machine));
	if (!arch)
		return -ENOEXEC;
	main_size = sframe_order(&arch->abi, header.shdrs[SECTION_MAIN].sh_size);
	rbx_size = sframe_order(&arch->abi, header.shdrs[SECTION_RBX].sh_size);
	make_header(&expected, arch, main_size, rbx_size, &header.digests);
	if (memcmp(&header, &expected, sizeof(header)))
		return -ENOEXEC;
	reads_size = st.st_size - sizeof(header) - main_size - rbx_size;
	if (main_size > UINT32_MAX || rbx_size > UINT32_MAX || reads_size > UINT32_MAX ||
	    reads_size % sizeof(struct sframe_read))
		return -EBADMSG;

	*digests = header.digests;
	tables->arch = arch;
	return read_table(&tables->main, sizeof(header), main_size, fd) ?:
	       read_table(&tables->rbx, sizeof(header) + main_size, rbx_size, fd) ?:
	       read_table(&tables->reads, st.st_size - reads_size, reads_size, fd);
}
