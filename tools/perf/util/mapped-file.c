// SPDX-License-Identifier: GPL-2.0
/*
 * Opening the file that a process has mapped, even if it was deleted or is below another root.
 *
 * The file can be anyone's and can shrink at any time, so it is read and never mapped.
 */
#include "mapped-file.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/magic.h>
#include <linux/string.h>

#define MAX_SEGMENTS	256
#define MAX_NOTES	256
#define DELETED		" (deleted)"

#ifndef BCACHEFS_SUPER_MAGIC
#define BCACHEFS_SUPER_MAGIC	0xca451a4e
#endif

static bool read_at(int fd, void *buf, size_t size, u64 pos)
{
	return pread(fd, buf, size, pos) == (ssize_t)size;
}

static bool read_notes(int fd, u64 pos, u64 size, struct build_id *bid)
{
	u64 end = pos + size;

	for (int i = 0; i < MAX_NOTES && pos < end; i++) {
		struct { Elf32_Nhdr head; char name[sizeof("GNU")]; } note;

		if (!read_at(fd, &note, sizeof(note), pos))
			return false;
		if (note.head.n_type == NT_GNU_BUILD_ID && note.head.n_namesz == sizeof("GNU") &&
		    !memcmp(note.name, "GNU", sizeof("GNU"))) {
			/* The rest of perf truncates a longer ID in the same way. */
			bid->size = min_t(size_t, note.head.n_descsz, BUILD_ID_SIZE);
			return read_at(fd, bid->data, bid->size, pos + sizeof(note)) &&
			       build_id__is_defined(bid);
		}
		pos += sizeof(note.head) + roundup((u64)note.head.n_namesz, 4) +
		       roundup((u64)note.head.n_descsz, 4);
	}
	return false;
}

/* Reads the program header at @pos.  Returns its size in the file, or 0. */
static size_t read_segment(int fd, u64 pos, bool wide, Elf64_Phdr *segment)
{
	Elf32_Phdr narrow;

	if (wide)
		return read_at(fd, segment, sizeof(*segment), pos) ? sizeof(*segment) : 0;
	if (!read_at(fd, &narrow, sizeof(narrow), pos))
		return 0;
	*segment = (Elf64_Phdr) {
		.p_type = narrow.p_type,
		.p_offset = narrow.p_offset,
		.p_filesz = narrow.p_filesz,
	};
	return sizeof(narrow);
}

/*
 * Reads the build ID of the ELF image at offset @base of @fd, which must have the host's byte
 * order.  Like the kernel, this looks at segments and not at sections.  Returns false if there
 * is no build ID.
 */
bool build_id__read_at(int fd, u64 base, struct build_id *bid)
{
	union { Elf32_Ehdr h32; Elf64_Ehdr h64; } file;
	unsigned int count;
	bool wide;
	u64 pos;

	if (!read_at(fd, &file, sizeof(file), base) || memcmp(&file, ELFMAG, SELFMAG))
		return false;
	wide = file.h64.e_ident[EI_CLASS] == ELFCLASS64;
	count = wide ? file.h64.e_phnum : file.h32.e_phnum;
	pos = base + (wide ? file.h64.e_phoff : file.h32.e_phoff);

	for (unsigned int i = 0; i < count && i < MAX_SEGMENTS; i++) {
		Elf64_Phdr segment;
		size_t size = read_segment(fd, pos, wide, &segment);

		if (!size)
			break;
		pos += size;
		*bid = (struct build_id) {};
		if (segment.p_type == PT_NOTE &&
		    read_notes(fd, base + segment.p_offset, segment.p_filesz, bid))
			return true;
	}
	return false;
}

/*
 * Opens @path if it is a regular file and, unless @ino is 0, has that inode number.  Returns a
 * descriptor and sets @st, or returns -1.  The file's type is checked before it is opened for
 * reading, because opening a device or a FIFO has side effects.
 */
int open_regular(const char *path, u64 ino, struct stat *st)
{
	int fd = -1, place = open(path, O_PATH | O_CLOEXEC);
	char link[32];

	if (place < 0)
		return -1;
	scnprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	if (!fstat(place, st) && S_ISREG(st->st_mode) && (!ino || st->st_ino == ino)) {
		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		/* The /proc of another PID namespace has no "self". */
		if (fd < 0 && errno == ENOENT)
			fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(place);
	return fd;
}

static bool has_build_id(int fd, const struct build_id *wanted)
{
	struct build_id found;

	return build_id__read_at(fd, 0, &found) && found.size == wanted->size &&
	       !memcmp(found.data, wanted->data, found.size);
}

/*
 * Finds the last component of the path @name, without any " (deleted)".  That part is the same
 * from any root.  Sets @start to it, and returns its length.
 */
size_t mapped_file__basename(const char *name, const char **start)
{
	const char *slash = strrchr(name, '/');
	size_t len;

	*start = slash ? slash + 1 : name;
	len = strlen(*start);
	if (len > strlen(DELETED) && !strcmp(*start + len - strlen(DELETED), DELETED))
		len -= strlen(DELETED);
	return len;
}

/* Whether @fd is on a file system whose st_dev differs from the device in MMAP2 records. */
static bool has_virtual_devices(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) &&
	       ((u32)fs.f_type == OVERLAYFS_SUPER_MAGIC || (u32)fs.f_type == BTRFS_SUPER_MAGIC ||
		(u32)fs.f_type == BCACHEFS_SUPER_MAGIC);
}

/* Opens @path if it leads to @file.  Returns a descriptor, or -1. */
int mapped_file__open_at(const struct mapped_file *file, const char *path)
{
	struct stat st;
	int fd = open_regular(path, file->ino, &st);

	if (fd < 0 || (file->ino ? st.st_dev == file->dev || has_virtual_devices(fd) :
				   has_build_id(fd, &file->build_id)))
		return fd;
	close(fd);
	return -1;
}

/*
 * Searches /proc/PID/map_files by name and not by address, since the mapping may have been split
 * or moved.  Opening an entry there needs CAP_SYS_ADMIN.
 */
static int open_in_map_files(const struct mapped_file *file, char *path, size_t size)
{
	const char *wanted, *found;
	size_t len = mapped_file__basename(file->name, &wanted);
	struct dirent *entry;
	int fd = -1;
	DIR *dir;

	scnprintf(path, size, "/proc/%d/map_files", file->pid);
	dir = opendir(path);
	while (dir && fd < 0 && (entry = readdir(dir))) {
		char target[PATH_MAX] = {};

		if (readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1) < 0 ||
		    mapped_file__basename(target, &found) != len || memcmp(found, wanted, len))
			continue;
		scnprintf(path, size, "/proc/%d/map_files/%s", file->pid, entry->d_name);
		errno = 0;
		fd = mapped_file__open_at(file, path);
		/* Every other entry would be refused too, and a JIT compiler can have thousands. */
		if (errno == EPERM)
			break;
	}
	if (dir)
		closedir(dir);
	return fd;
}

/*
 * Opens @file, even if it was deleted or is below another root.  Returns a descriptor and sets
 * @path to the path that was opened, or returns -1.
 */
int mapped_file__open(const struct mapped_file *file, char *path, size_t size)
{
	int fd;

	strlcpy(path, file->name, size);
	fd = mapped_file__open_at(file, path);
	if (fd < 0) {
		scnprintf(path, size, "/proc/%d/root%s", file->pid, file->name);
		fd = mapped_file__open_at(file, path);
	}
	if (fd < 0) {
		scnprintf(path, size, "/proc/%d/exe", file->pid);
		fd = mapped_file__open_at(file, path);
	}
	return fd < 0 ? open_in_map_files(file, path, size) : fd;
}
