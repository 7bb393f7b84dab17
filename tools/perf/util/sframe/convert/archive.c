// SPDX-License-Identifier: GPL-2.0
/* Finds the libraries that a loader can map straight from a zip archive, as Android's does. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <internal/lib.h>
#include <linux/kernel.h>

#include "archive.h"

#define MIN_PAGE_SIZE		4096
#define MAX_DIRECTORY_SIZE	(64 << 20)

/*
 * The layout of three zip records: the end of central directory record, a central directory entry
 * and a local file header.  Each enum has the record's size without names and comments, and then
 * the offsets of the fields that are used here.
 */
enum { END_SIZE = 22, END_DIRECTORY_SIZE = 12, END_DIRECTORY = 16 };
enum { ENTRY_SIZE = 46, ENTRY_METHOD = 10, ENTRY_BYTES = 20, ENTRY_LENGTHS = 28, ENTRY_LOCAL = 42 };
enum { LOCAL_SIZE = 30, LOCAL_LENGTHS = 26 };

static u32 field(const u8 *record, size_t offset, size_t size)
{
	/* Zip is little-endian.  x86-64 is passed only to select that byte order. */
	return sframe_arch__load(&sframe_x86_64, record + offset, size);
}

/*
 * Returns the central directory, which the caller frees, or NULL.  The record that locates the
 * directory is at the end of the archive, followed only by a comment.
 */
static u8 *read_directory(int fd, u64 file_size, size_t *size)
{
	u8 tail[END_SIZE + UINT16_MAX], *directory;
	ssize_t at = min_t(u64, file_size, sizeof(tail));

	if (preadn(fd, tail, at, file_size - at) != at)
		return NULL;
	for (at -= END_SIZE; at >= 0 && memcmp(tail + at, "PK\5\6", 4); at--)
		;
	if (at < 0)
		return NULL;

	*size = field(tail + at, END_DIRECTORY_SIZE, 4);
	directory = *size <= MAX_DIRECTORY_SIZE ? malloc(*size + 1) : NULL;
	if (directory &&
	    preadn(fd, directory, *size, field(tail + at, END_DIRECTORY, 4)) == (ssize_t)*size)
		return directory;
	free(directory);
	return NULL;
}

/* Sets @member, and returns true if @entry describes an uncompressed, page-aligned ELF file. */
static bool find_library(int fd, const u8 *entry, struct sframe_member *member)
{
	u8 local[LOCAL_SIZE], magic[SELFMAG];

	member->start = field(entry, ENTRY_LOCAL, 4);
	member->size = field(entry, ENTRY_BYTES, 4);
	if (field(entry, ENTRY_METHOD, 2) || member->size < sizeof(Elf64_Ehdr) ||
	    preadn(fd, local, sizeof(local), member->start) != sizeof(local))
		return false;
	member->start += LOCAL_SIZE + field(local, LOCAL_LENGTHS, 2) +
			 field(local, LOCAL_LENGTHS + 2, 2);
	return member->start % MIN_PAGE_SIZE == 0 &&
	       preadn(fd, magic, SELFMAG, member->start) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

static int compare_members(const void *a, const void *b)
{
	const struct sframe_member *x = a, *y = b;

	return x->start < y->start ? -1 : x->start > y->start;
}

/*
 * Lists the libraries in the archive @fd, sorted and without overlaps, and returns their number.
 * The caller frees *@members.
 */
size_t sframe_archive__libraries(int fd, struct sframe_member **members)
{
	struct sframe_bytes found = {};
	struct sframe_member member;
	size_t size = 0, nr = 0;
	u8 *directory = NULL;
	struct stat st;
	u64 end = 0;

	if (!fstat(fd, &st))
		directory = read_directory(fd, st.st_size, &size);
	for (size_t at = 0; directory && at + ENTRY_SIZE <= size; at += ENTRY_SIZE) {
		const u8 *entry = directory + at;

		if (memcmp(entry, "PK\1\2", 4))
			break;
		if (find_library(fd, entry, &member) &&
		    member.start + member.size <= (u64)st.st_size)
			sframe_bytes__put(&found, &member, sizeof(member));
		/* Skip the entry's name, extra fields and comment. */
		for (int i = 0; i < 3; i++)
			at += field(entry, ENTRY_LENGTHS + 2 * i, 2);
	}
	free(directory);

	*members = (void *)found.data;
	if (found.size)
		qsort(*members, found.size / sizeof(member), sizeof(member), compare_members);
	for (size_t i = 0; i < found.size / sizeof(member); i++) {
		if ((*members)[i].start < end)
			continue;
		end = (*members)[i].start + (*members)[i].size;
		(*members)[nr++] = (*members)[i];
	}
	return nr;
}
