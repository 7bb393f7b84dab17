// SPDX-License-Identifier: GPL-2.0
/*
 * The list of the versions of files that have been identified while tracing.
 *
 * By the time perf reads a mapping's record from a ring buffer, the file may have been replaced,
 * or may have gone with its container.  But each side table is made by a "worker", a child
 * process that gets a proxy file from the kernel, and a proxy file reaches the contents that are
 * really mapped.  So the workers identify the files and copy them into the build ID cache, and
 * share this list with perf.
 */
#include "seen-files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "debug.h"
#include "siphash.h"
#include "time-utils.h"

#define MAX_VERSIONS	(1 << 16)
/*
 * The most bytes that one recording copies into the build ID cache.  A limit is needed because a
 * system-wide recording sees many files that are on no stack.
 */
#define MAX_KEPT_BYTES	(512ULL << 20)
#define HUNG_NS		NSEC_PER_SEC

enum version_state { VERSION__UNUSED, VERSION__OPENING, VERSION__READING, VERSION__IDENTIFIED };

/**
 * struct version - a file as it is between two changes of its inode
 * @state: How far identification has got.  It is written last, with release semantics.  From
 *	%VERSION__OPENING on, all fields except @id are valid.
 * @by_worker: A worker saw this version, through a proxy file.
 * @kept: The attempt to copy the file into the build ID cache has run to its end.
 * @dev: The device, from statx().
 * @ino: The inode number.
 * @size: The size in bytes.
 * @ctime: The inode's change time, in nanoseconds.
 * @since: A time from which the file has had these contents.  The true time may be earlier.
 * @name_hash: The hash of the last component of the path.
 * @path_hash: The hash of the whole path.
 * @opened: When identification began, by rdclock().
 * @id: The ID of the contents.
 */
struct version {
	enum version_state	state;
	bool			by_worker;
	bool			kept;
	dev_t			dev;
	u64			ino;
	u64			size;
	u64			ctime;
	u64			since;
	u64			name_hash;
	u64			path_hash;
	u64			opened;
	struct file_id		id;
};

/*
 * The list, in memory that is shared with the workers.  It has no lock, since a worker could be
 * killed while holding one.
 */
static struct {
	enum keep_files	keep;
	u64		kept_bytes;
	u64		nr;
	struct version	versions[MAX_VERSIONS];
} *seen;

/* A thread of this process is copying a file into the build ID cache. */
static bool keeping;

/* Returns the time in nanoseconds, by the clock that the timestamps of files use. */
u64 seen_files__now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/*
 * Creates the list, which lasts until perf exits.  Call this before sframe_supply__start(), so
 * that the workers inherit the list.  Returns 0 or a negative errno.
 */
int seen_files__start(enum keep_files keep)
{
	void *shared = mmap(NULL, sizeof(*seen), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (shared == MAP_FAILED)
		return -errno;
	seen = shared;
	seen->keep = keep;
	return 0;
}

static const u64 hash_key[2];

static u64 hash_name(const char *name)
{
	size_t len = mapped_file__basename(name, &name);

	return siphash(name, len, hash_key);
}

static u64 hash_path(const char *name)
{
	const char *last;
	size_t len = mapped_file__basename(name, &last);

	return siphash(name, last - name + len, hash_key);
}

static u64 nanoseconds(struct statx_timestamp time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Fills in @version from the kernel's cached attributes, since the file system may hang. */
static bool describe(int fd, const char *name, struct version *version)
{
	struct statx st;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &st))
		return false;
	*version = (struct version) {
		.dev = makedev(st.stx_dev_major, st.stx_dev_minor),
		.ino = st.stx_ino,
		.size = st.stx_size,
		.ctime = nanoseconds(st.stx_ctime),
		/*
		 * Prefer ctime, since 'cp -p' sets mtime back.  But deleting a file changes its
		 * ctime and not its contents, so use mtime for a deleted file.
		 */
		.since = nanoseconds(st.stx_nlink ? st.stx_ctime : st.stx_mtime),
		.name_hash = hash_name(name),
		.path_hash = hash_path(name),
		.opened = rdclock(),
	};
	/* A time in the future comes from a file server's wrong clock, so ignore it. */
	if (version->since > seen_files__now())
		version->since = 0;
	return true;
}

static void set_state(struct version *version, enum version_state state)
{
	__atomic_store_n(&version->state, state, __ATOMIC_RELEASE);
}

/* Appends a copy of @version to the list.  Returns that copy, or @version if the list is full. */
static struct version *publish(struct version *version)
{
	u64 index = __atomic_fetch_add(&seen->nr, 1, __ATOMIC_RELAXED);

	if (index >= MAX_VERSIONS)
		return version;
	seen->versions[index] = *version;
	set_state(&seen->versions[index], VERSION__OPENING);
	return &seen->versions[index];
}

/*
 * Returns the next version after @prev, or the first if @prev is NULL, that is in @state.
 * Unless @ino is 0, the version must also have that inode number.
 */
static struct version *next_version(struct version *prev, enum version_state state, u64 ino)
{
	u64 nr = __atomic_load_n(&seen->nr, __ATOMIC_RELAXED);
	struct version *end = seen->versions + min_t(u64, nr, MAX_VERSIONS);

	for (struct version *v = prev ? prev + 1 : seen->versions; v < end; v++) {
		if (__atomic_load_n(&v->state, __ATOMIC_ACQUIRE) == state &&
		    (!ino || v->ino == ino))
			return v;
	}
	return NULL;
}

/*
 * Whether the file belongs to a package of the system.  Such a file need not be copied early: it
 * seldom changes, it is never overwritten in place, and debuginfod has its old versions.
 */
static bool is_packaged(const char *name, const struct version *version)
{
	struct stat st;

	if (strstarts(name, "/usr/local/") || strstarts(name, "/usr/src/") ||
	    !(strstarts(name, "/usr/") || strstarts(name, "/lib") || strstarts(name, "/bin/") ||
	      strstarts(name, "/sbin/")))
		return false;
	/* The mapped file may be a container's file of the same name, so compare it with ours. */
	return version->id.kind == FILE_ID__BUILD_ID && file_id__is_at(&version->id, name) &&
	       !stat(name, &st) && (u64)st.st_size == version->size;
}

static void copy_to_cache(int fd, const char *name, const struct version *version)
{
	char path[PATH_MAX];
	u64 total;

	if (seen->keep == KEEP_FILES__NONE || !version->id.bytes.size ||
	    (seen->keep == KEEP_FILES__VOLATILE && is_packaged(name, version)) ||
	    file_id__find_cached(&version->id, path, sizeof(path)))
		return;

	total = __atomic_add_fetch(&seen->kept_bytes, version->size, __ATOMIC_RELAXED);
	if (total > MAX_KEPT_BYTES || file_id__cache(&version->id, fd, name)) {
		__atomic_sub_fetch(&seen->kept_bytes, version->size, __ATOMIC_RELAXED);
		pr_debug("No copy of inode %llu in the build ID cache\n",
			 (unsigned long long)version->ino);
	}
}

static void keep(int fd, const char *name, struct version *version)
{
	__atomic_store_n(&keeping, true, __ATOMIC_RELAXED);
	copy_to_cache(fd, name, version);
	__atomic_store_n(&keeping, false, __ATOMIC_RELAXED);
	__atomic_store_n(&version->kept, true, __ATOMIC_RELEASE);
}

static void identify(int fd, const char *name, struct version *version)
{
	struct version *listed = publish(version), after;
	char byte;

	if (pread(fd, &byte, 1, 0) >= 0)
		set_state(listed, VERSION__READING);
	file_id__read(fd, &version->id);
	if (!describe(fd, name, &after) || after.ctime != version->ctime)
		version->id = (struct file_id) { .kind = FILE_ID__UNKNOWN };
	listed->id = version->id;
	set_state(listed, version->id.kind == FILE_ID__UNKNOWN ? VERSION__UNUSED :
								 VERSION__IDENTIFIED);
	keep(fd, name, listed);
}

/*
 * Finds out whether the build ID cache is the reason why a thread has hung in seen_files__add().
 * If the thread was writing to the cache, this turns copying off and returns true.  Otherwise it is
 * the mapped file that hangs.
 */
bool seen_files__blame_cache(void)
{
	if (!__atomic_exchange_n(&keeping, false, __ATOMIC_RELAXED))
		return false;
	seen->keep = KEEP_FILES__NONE;
	return true;
}

/*
 * Identifies and copies the file behind a worker's proxy file @fd.  The worker then unmaps the
 * list, because it goes on to parse a file that may be hostile.
 */
void seen_files__add_proxy(int fd, const char *name)
{
	struct version version;

	if (!seen)
		return;
	if (describe(fd, name, &version)) {
		version.by_worker = true;
		identify(fd, name, &version);
	}
	munmap(seen, sizeof(*seen));
	seen = NULL;
}

/*
 * Sets @id for the file @fd, and copies the file if need be.  Returns the time, by
 * seen_files__now(), from which the file has had these contents.  This can block for ever on a
 * hung file system.
 */
u64 seen_files__add(int fd, const char *name, struct file_id *id)
{
	struct version now, *old = NULL;

	*id = (struct file_id) { .kind = FILE_ID__UNKNOWN };
	if (!describe(fd, name, &now))
		return 0;

	while ((old = next_version(old, VERSION__IDENTIFIED, now.ino))) {
		if (old->ctime == now.ctime && old->size == now.size &&
		    (old->dev == now.dev || old->name_hash == now.name_hash)) {
			/*
			 * The worker that listed this version may be killed before it finishes the
			 * copy.
			 */
			if (!__atomic_load_n(&old->kept, __ATOMIC_ACQUIRE))
				keep(fd, name, old);
			*id = old->id;
			return old->since;
		}
	}
	identify(fd, name, &now);
	*id = now.id;
	return now.since;
}

/*
 * Whether a worker is stuck opening @file.  perf itself must then not open the file, since its
 * thread could hang in a sleep that no signal ends.
 */
bool seen_files__hangs(const struct mapped_file *file)
{
	u64 name_hash = hash_name(file->name);
	struct version *version = NULL;

	while ((version = next_version(version, VERSION__OPENING, file->ino))) {
		if ((version->dev == file->dev || version->name_hash == name_hash) &&
		    rdclock() - version->opened > HUNG_NS)
			return true;
	}
	return false;
}

/*
 * Returns the last version of @file that a worker saw and that existed at @time, or NULL if
 * there is none or the choice is ambiguous.  With @by_name the name is compared in place of the
 * device, because on overlayfs a worker sees the underlying file, which is on another device.
 */
static const struct version *find_seen_by_worker(const struct mapped_file *file, u64 time,
						 bool by_name)
{
	u64 name_hash = hash_name(file->name);
	struct version *version = NULL, *best = NULL;

	while ((version = next_version(version, VERSION__IDENTIFIED, file->ino))) {
		if (!version->by_worker || version->since > time ||
		    (by_name ? version->name_hash != name_hash : version->dev != file->dev))
			continue;
		if (best && (best->dev != version->dev || best->since == version->since) &&
		    !file_id__equal(&best->id, &version->id))
			return NULL;
		if (!best || version->since > best->since)
			best = version;
	}
	return best;
}

/*
 * Sets @id to the contents that @file had at @time, by seen_files__now().  Returns false if they
 * are unknown.  The file may have had a later version that no worker saw.  Such a version is on
 * no stack, so mistaking it for the earlier one does no harm.
 */
bool seen_files__recall(const struct mapped_file *file, u64 time, struct file_id *id)
{
	const struct version *version = find_seen_by_worker(file, time, false) ?:
					find_seen_by_worker(file, time, true);

	if (version)
		*id = version->id;
	return version;
}

/*
 * Sets @id for a trace that records only the path @name.  If several contents have been seen at
 * that path, @id is %FILE_ID__UNKNOWN.
 */
void seen_files__recall_path(const char *name, struct file_id *id)
{
	u64 path_hash = hash_path(name);
	struct version *version = NULL;

	*id = (struct file_id) {};
	while (seen && (version = next_version(version, VERSION__IDENTIFIED, 0))) {
		if (version->path_hash != path_hash || file_id__equal(id, &version->id))
			continue;
		*id = id->kind == FILE_ID__NONE ? version->id :
						  (struct file_id) { .kind = FILE_ID__UNKNOWN };
	}
}
