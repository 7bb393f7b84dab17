// SPDX-License-Identifier: GPL-2.0
/*
 * Identifying a file's contents, finding a file that is mapped, and keeping a copy.
 *
 * The files can be anyone's and can shrink meanwhile, so they are read and never mapped.
 */
#include "file-id.h"

#include <dirent.h>
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/magic.h>
#include <linux/string.h>

#include "siphash.h"
#include "util.h"

#define BLOCK_BYTES	(64 << 10)
#define MAX_SEGMENTS	256
#define MAX_NOTES	256
/* A sparse file can be of any size at no cost to its owner. */
#define MAX_DIGESTED	(4ULL << 30)
#define DELETED		" (deleted)"

#ifndef BCACHEFS_SUPER_MAGIC
#define BCACHEFS_SUPER_MAGIC	0xca451a4e
#endif

unsigned long file_id__progress;

static bool read_at(int fd, void *buf, size_t size, u64 pos)
{
	return pread(fd, buf, size, pos) == (ssize_t)size;
}

static ssize_t read_block(int fd, void *block, u64 pos)
{
	ssize_t done = 0, size = 1;

	/* Whole blocks, so that a digest does not depend on how the reads were split. */
	while (size > 0 && done < BLOCK_BYTES) {
		size = pread(fd, block + done, BLOCK_BYTES - done, pos + done);
		done += size;
	}
	__atomic_fetch_add(&file_id__progress, 1, __ATOMIC_RELAXED);
	return size < 0 ? -1 : done;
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
			/* The rest of perf cuts a longer ID in the same way. */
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

/* Reads the build ID of the native ELF image at @base in @fd, from its segments as Linux does. */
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

/* The digest is part of perf.data's format.  Like a build ID, it can be forged. */
static bool read_digest(int fd, struct build_id *digest)
{
	void *block = malloc(BLOCK_BYTES);
	u64 hash = 0, pos = 0, words[2];
	ssize_t size = -1;
	struct stat st;
	bool fits = !fstat(fd, &st) && (u64)st.st_size <= MAX_DIGESTED;

	while (block && fits && pos <= MAX_DIGESTED && (size = read_block(fd, block, pos)) > 0) {
		hash = siphash(block, size, (u64[]) { hash, pos });
		pos += size;
	}
	free(block);

	words[0] = htobe64(hash);
	words[1] = htobe64(pos);
	*digest = (struct build_id) {};
	build_id__init(digest, (u8 *)words, sizeof(words));
	return !size;
}

/* Only an ELF file or a zip archive, which can hold one, is worth identifying. */
void file_id__read(int fd, struct file_id *id)
{
	char magic[SELFMAG] = {};

	if (pread(fd, magic, sizeof(magic), 0) < 0)
		*id = (struct file_id) { .kind = FILE_ID__UNKNOWN };
	else if (memcmp(magic, ELFMAG, SELFMAG) && memcmp(magic, "PK\3\4", sizeof(magic)))
		*id = (struct file_id) { .kind = FILE_ID__NONE };
	else if (build_id__read_at(fd, 0, &id->bytes))
		id->kind = FILE_ID__BUILD_ID;
	else if (read_digest(fd, &id->bytes))
		id->kind = FILE_ID__DIGEST;
	else
		*id = (struct file_id) { .kind = FILE_ID__UNKNOWN };
}

bool file_id__equal(const struct file_id *a, const struct file_id *b)
{
	return a->kind == b->kind && a->bytes.size == b->bytes.size &&
	       !memcmp(a->bytes.data, b->bytes.data, a->bytes.size);
}

static bool fd_has_id(int fd, const struct file_id *id)
{
	struct file_id found = { .kind = id->kind };

	if (id->kind == FILE_ID__BUILD_ID)
		return build_id__read_at(fd, 0, &found.bytes) && file_id__equal(id, &found);
	return id->kind == FILE_ID__DIGEST && read_digest(fd, &found.bytes) &&
	       file_id__equal(id, &found);
}

/* Opening a device or a FIFO has effects, so this looks first.  With @ino, only that inode. */
static int open_regular(const char *path, u64 ino, struct stat *st)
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

bool file_id__is_at(const struct file_id *id, const char *path)
{
	struct stat st;
	int fd = open_regular(path, 0, &st);
	bool same = fd >= 0 && fd_has_id(fd, id);

	if (fd >= 0)
		close(fd);
	return same;
}

/* The copy is checked, since it can be a hard link to a file that was then overwritten. */
bool file_id__find_cached(const struct file_id *id, char *path, size_t size)
{
	char hex[SBUILD_ID_SIZE];

	if (!id->bytes.size)
		return false;
	build_id__sprintf(&id->bytes, hex);
	scnprintf(path, size, "%s/.build-id/%.2s/%s/elf", buildid_dir, hex, hex + 2);
	return file_id__is_at(id, path);
}

static bool copy_contents(int from, int to, u64 total)
{
	void *block = malloc(BLOCK_BYTES);
	ssize_t size;
	u64 pos = 0;

	while (block && pos < total && (size = read_block(from, block, pos)) > 0 &&
	       writen(to, block, size) == size)
		pos += size;
	free(block);
	return pos == total;
}

/*
 * Gives the open file at @temp the name @path.  Another process may be storing the same file.
 * Its copy is left in place if it is good, since we could be killed right after removing it.
 */
static bool link_copy(const struct file_id *id, const char *temp, const char *path)
{
	if (!linkat(AT_FDCWD, temp, AT_FDCWD, path, AT_SYMLINK_FOLLOW) || file_id__is_at(id, path))
		return true;
	unlink(path);
	return !linkat(AT_FDCWD, temp, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ||
	       file_id__is_at(id, path);
}

static bool copy_to_dir(const struct file_id *id, int fd, const char *dir)
{
	char temp[PATH_MAX], path[PATH_MAX];
	struct statvfs disk;
	bool done, named;
	struct stat st;
	int copy;

	if (fstat(fd, &st) || statvfs(dir, &disk) ||
	    (disk.f_blocks && (u64)disk.f_bavail * disk.f_frsize / 4 < (u64)st.st_size))
		return false;

	/* With no name if possible, since a worker can be killed halfway. */
	copy = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	named = copy < 0;
	if (named) {
		scnprintf(temp, sizeof(temp), "%s/.elf.XXXXXX", dir);
		copy = mkostemp(temp, O_CLOEXEC);
	} else {
		scnprintf(temp, sizeof(temp), "/proc/self/fd/%d", copy);
	}
	if (copy < 0)
		return false;

	scnprintf(path, sizeof(path), "%s/elf", dir);
	/* The file may be in a private directory or a memfd, whatever its own mode says. */
	done = copy_contents(fd, copy, st.st_size) && fd_has_id(copy, id) &&
	       !fchmod(copy, (st.st_mode & 0700) | 0400);
	if (done)
		done = named ? !rename(temp, path) : link_copy(id, temp, path);
	close(copy);
	if (!done && named)
		unlink(temp);
	return done;
}

/* Makes @path and its parents.  Under sudo, each belongs to the owner of the one above it. */
void mkdir_for_owner(const char *name)
{
	char *path = strdupa(name), *slash = strrchr(path, '/');
	struct stat parent;
	int err;

	if (!access(path, F_OK))
		return;
	if (slash && slash != path) {
		*slash = '\0';
		mkdir_for_owner(path);
		err = stat(path, &parent);
		*slash = '/';
	} else {
		err = stat(slash ? "/" : ".", &parent);
	}

	if (!err && !geteuid()) {
		setfsgid(parent.st_gid);
		setfsuid(parent.st_uid);
	}
	mkdir(path, 0755);
	setfsuid(geteuid());
	setfsgid(getegid());
}

static bool link_to_dir(const struct file_id *id, const char *hex, const char *dir)
{
	char link[PATH_MAX], target[PATH_MAX], found[PATH_MAX], *slash;

	if (!build_id_cache__linkname(hex, link, sizeof(link)))
		return false;
	slash = strrchr(link, '/');
	*slash = '\0';
	mkdir_p(link, 0755);
	*slash = '/';

	scnprintf(target, sizeof(target), "../..%s", dir + strlen(buildid_dir));
	/* As in link_copy(), a link that already leads to a good copy is never removed. */
	if (!symlink(target, link) || file_id__find_cached(id, found, sizeof(found)))
		return true;
	unlink(link);
	return !symlink(target, link) || errno == EEXIST;
}

/**
 * file_id__cache - copy a file into the build ID cache
 * @id: Its build ID or digest.
 * @fd: The file, which may have no name in perf's mount namespace.
 * @name: The absolute path to list it under.
 *
 * A hard link would be cheaper, but 'cp' overwrites a file in place.
 *
 * Return: 0 or -1.
 */
int file_id__cache(const struct file_id *id, int fd, const char *name)
{
	char hex[SBUILD_ID_SIZE], *dir;
	bool done;

	if (*name != '/' || strstr(name, "/../"))
		return -1;
	mkdir_for_owner(buildid_dir);
	build_id__sprintf(&id->bytes, hex);
	dir = build_id_cache__cachedir(hex, name, NULL, false, false);
	done = dir && !mkdir_p(dir, 0755) && copy_to_dir(id, fd, dir) &&
	       link_to_dir(id, hex, dir);
	free(dir);
	return done ? 0 : -1;
}

/* Returns the length of the last part of @name, which is the same from any root. */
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

/* On these file systems, stat() gives another device than the records of mappings do. */
static bool has_virtual_devices(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) &&
	       ((u32)fs.f_type == OVERLAYFS_SUPER_MAGIC || (u32)fs.f_type == BTRFS_SUPER_MAGIC ||
		(u32)fs.f_type == BCACHEFS_SUPER_MAGIC);
}

/* Opens @path if it is @file.  Else returns -1. */
int mapped_file__open_at(const struct mapped_file *file, const char *path)
{
	struct file_id id = { .kind = FILE_ID__BUILD_ID, .bytes = file->build_id };
	struct stat st;
	int fd = open_regular(path, file->ino, &st);

	if (fd < 0 ||
	    (file->ino ? st.st_dev == file->dev || has_virtual_devices(fd) : fd_has_id(fd, &id)))
		return fd;
	close(fd);
	return -1;
}

/* By name, since the mapping may have been split or moved.  This takes CAP_SYS_ADMIN. */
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
		/* A JIT compiler can have thousands of mappings of one memfd. */
		if (errno == EPERM)
			break;
	}
	if (dir)
		closedir(dir);
	return fd;
}

/* Opens @file, though it may be deleted or below another root, and says by which @path. */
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
