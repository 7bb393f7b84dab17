// SPDX-License-Identifier: GPL-2.0
/*
 * Identifying a file's contents, and keeping a copy of them in the build ID cache.
 *
 * The files can be anyone's and can shrink at any time, so they are read and never mapped.
 */
#include "file-id.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "accessors.h"
#include "mkdir-owner.h"
#include "siphash.h"
#include "util.h"

#define BLOCK_BYTES	(64 << 10)
/*
 * The size of the largest file that is hashed.  Without a limit, anyone could keep perf busy with a
 * huge sparse file, which costs its owner nothing.
 */
#define MAX_DIGESTED	(4ULL << 30)

unsigned long file_id__progress;

static ssize_t read_block(int fd, void *block, u64 pos)
{
	ssize_t done = 0, size = 1;

	/* Fill the whole block, so that a digest does not depend on how the reads were split. */
	while (size > 0 && done < BLOCK_BYTES) {
		size = pread(fd, block + done, BLOCK_BYTES - done, pos + done);
		done += size;
	}
	__atomic_fetch_add(&file_id__progress, 1, __ATOMIC_RELAXED);
	return size < 0 ? -1 : done;
}

/*
 * Sets @digest to a hash of the file's contents, followed by their size.  Digests are stored in
 * perf.data, so the algorithm must not change.  Like a build ID, a digest can be forged.
 */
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

/*
 * Sets @id for the file @fd.  Only an ELF file, or a zip archive that may contain one, can have
 * symbols, so any other file gets %FILE_ID__NONE.
 */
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

/* Whether @path is a regular file with the contents that @id stands for. */
bool file_id__is_at(const struct file_id *id, const char *path)
{
	struct stat st;
	int fd = open_regular(path, 0, &st);
	bool same = fd >= 0 && fd_has_id(fd, id);

	if (fd >= 0)
		close(fd);
	return same;
}

/*
 * Sets @path to the copy of @id in the build ID cache, and returns whether that copy is good.
 * The check is needed because the copy can be a hard link to a file that was overwritten later.
 */
bool file_id__find_cached(const struct file_id *id, char *path, size_t size)
{
	char hex[SBUILD_ID_SIZE];

	if (!id->bytes.size)
		return false;
	build_id__snprintf(&id->bytes, hex, sizeof(hex));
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
 * Hard-links the temporary copy @temp to @path.  Another process may be storing the same file at
 * the same time.  If @path already is a good copy, it is left in place: this process could be
 * killed between removing it and linking its own, which would leave no copy at all.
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

	/*
	 * This may run in a side table worker (see seen-files.c), which can be killed at any
	 * time.  So prefer O_TMPFILE, which then leaves no partial copy behind.
	 */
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
	/*
	 * Only we may read the copy, since the original may be in a private directory or a
	 * memfd.
	 */
	done = copy_contents(fd, copy, st.st_size) && fd_has_id(copy, id) &&
	       !fchmod(copy, (st.st_mode & 0700) | 0400);
	if (done)
		done = named ? !rename(temp, path) : link_copy(id, temp, path);
	close(copy);
	if (!done && named)
		unlink(temp);
	return done;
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
 * @id: The file's build ID or digest.
 * @fd: The file, which may have no name in perf's mount namespace.
 * @name: The absolute path under which the cache lists the file.
 *
 * A hard link would be cheaper than a copy, but 'cp' overwrites a file in place.
 *
 * Context: Several processes may call this at once, even for one file, and any may be killed.
 * Return: 0, or -1 on failure.
 */
int file_id__cache(const struct file_id *id, int fd, const char *name)
{
	char hex[SBUILD_ID_SIZE], *dir;
	bool done;

	if (*name != '/' || strstr(name, "/../"))
		return -1;
	mkdir_for_owner(buildid_dir);
	build_id__snprintf(&id->bytes, hex, sizeof(hex));
	dir = build_id_cache__cachedir(hex, name, NULL, false, false);
	done = dir && !mkdir_p(dir, 0755) && copy_to_dir(id, fd, dir) &&
	       link_to_dir(id, hex, dir);
	free(dir);
	return done ? 0 : -1;
}
