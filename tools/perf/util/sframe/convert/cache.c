// SPDX-License-Identifier: GPL-2.0
/*
 * The cache of converted tables, in the directory .sframe of the build ID cache.
 *
 * A build ID is good enough to name an entry, but not to validate it.  Anyone can copy a build
 * ID into another file, and patchelf keeps the ID while it moves the code.  So an entry also
 * holds a digest of everything that its tables were made from, under a key that only the entry's
 * owner can read.  A conversion reads little of the file's code, so the entry lists the parts
 * that were read, and only those are compared.
 */
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/unwind_side.h>

#include "util/accessors.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/siphash.h"
#include "util/util.h"
#include "../infer/infer.h"
#include "../sframe.h"
#include "archive.h"
#include "cache-dir.h"
#include "cache.h"
#include "close-fds.h"
#include "confine.h"
#include "splice.h"
#include "table-file.h"

/* Raise this whenever the converter's output changes, so that old cache entries go unused. */
#define CONVERTER_VERSION	8

/* Only this much of the CFI goes into an entry's name, so that finding an entry is quick. */
#define NAME_CFI_BYTES		4096
/* An entry's modification time records its last use, and is updated at most this often. */
#define TOUCH_SECONDS		3600

bool sframe_cache__read_only;
bool sframe_cache__postpone;

/* The linker defines this symbol at perf's own ELF header. */
extern const Elf64_Ehdr __ehdr_start;

/* Returns a digest of what a conversion depends on, with at most @max_cfi bytes of each section. */
static u64 digest_inputs(const struct sframe_source *source, const u64 key[2], size_t max_cfi)
{
	const Elf_Data *index = source->eh_frame_hdr;
	const u64 places[] = {
		source->eh_frame_hdr_addr, source->has_ifuncs, source->ident[EI_OSABI],
		source->arch->machine,
		sframe_infer__digest(source, key),
		/* Another release of libdw may interpret the same CFI differently. */
		siphash13(dwfl_version(NULL), strlen(dwfl_version(NULL)), key),
	};
	u64 parts[5 + 2 * NR_CFI_KINDS] = {
		CONVERTER_VERSION,
		siphash13(places, sizeof(places), key),
		siphash13(source->phdrs, source->nr_phdrs * sizeof(*source->phdrs), key),
		siphash13(source->code, source->nr_code * sizeof(*source->code), key),
		index ? siphash13(index->d_buf, min(index->d_size, max_cfi), key) : 0,
	};

	for (int i = 0; i < NR_CFI_KINDS; i++) {
		const struct cfi_section *section = &source->sections[i];

		if (!section->cfi)
			continue;
		parts[5 + 2 * i] = section->addr;
		parts[6 + 2 * i] = siphash13(section->data->d_buf,
					     min(section->data->d_size, max_cfi), key);
	}
	return siphash13(parts, sizeof(parts), key);
}

static void fill_digests(struct sframe_digests *digests, const struct sframe_source *source,
			 const struct sframe_tables *tables)
{
	const u64 parts[] = {
		siphash13(tables->main.data, tables->main.size, digests->key),
		siphash13(tables->rbx.data, tables->rbx.size, digests->key),
		siphash13(tables->reads.data, tables->reads.size, digests->key),
	};

	digests->inputs = digest_inputs(source, digests->key, SIZE_MAX);
	digests->contents = siphash13(parts, sizeof(parts), digests->key);
}

/*
 * An entry's name is the build ID and a digest.  The digest keeps apart the entries of different
 * users, and those of files that share a build ID or have none.
 */
static void entry_name(const struct sframe_source *source, char *name)
{
	const u64 key[2] = { geteuid() };
	char id[SBUILD_ID_SIZE] = "none";

	if (source->build_id.size)
		build_id__snprintf(&source->build_id, id, sizeof(id));
	scnprintf(name, SFRAME_ENTRY_NAME_SIZE, "%s-%016" PRIx64, id,
		  digest_inputs(source, key, NAME_CFI_BYTES));
}

static bool has_same_code(const struct sframe_source *source, const struct sframe_bytes *reads,
			  const u64 key[2])
{
	const struct sframe_read *read = (void *)reads->data;
	bool same = true;

	for (size_t i = reads->size / sizeof(*read); same && i--; read++) {
		void *code = malloc(read->size + 1);
		size_t got = code ? sframe_source__read(source, read->addr, code, read->size) : 0;

		same = code && siphash13(code, got, key) == read->digest;
		free(code);
	}
	return same;
}

static bool load(const struct sframe_source *source, const char *name, struct sframe_tables *tables)
{
	int dir = sframe_cache_dir__open(false);
	int fd = dir < 0 ? -1 : openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct sframe_digests digests, expected;
	bool good = false;
	struct stat st;

	if (dir >= 0)
		close(dir);
	if (fd < 0)
		return false;
	/* Under sudo the directory can belong to another user, who could have forged the entry. */
	if (!fstat(fd, &st) && st.st_uid == geteuid() && !(st.st_mode & 077) &&
	    !sframe_tables__read(tables, &digests, fd)) {
		expected = digests;
		fill_digests(&expected, source, tables);
		good = !memcmp(&digests, &expected, sizeof(digests)) &&
		       has_same_code(source, &tables->reads, digests.key);
	}
	if (good && !sframe_cache__read_only && time(NULL) - st.st_mtime > TOUCH_SECONDS)
		futimens(fd, NULL);
	close(fd);
	if (!good)
		sframe_tables__exit(tables);
	return good;
}

/*
 * Writes the entry @name with @size bytes from the pipe @from.  Returns 0 or a positive errno.
 * Readers see all of the new entry or none of it.  After a crash of the machine the entry may be
 * damaged, but then its digest does not match.
 */
static int replace_file(const char *name, int from, u64 size)
{
	int fd, err, dir = sframe_cache_dir__open(true);
	char temporary[SFRAME_ENTRY_NAME_SIZE];
	ssize_t part = 0;

	/* This runs in the saver process, so perf's working directory does not change. */
	if (dir < 0 || fchdir(dir))
		return errno;
	scnprintf(temporary, sizeof(temporary), "%s.XXXXXX", name);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return errno;

	for (char buf[65536]; size; size -= part) {
		part = min_t(u64, size, sizeof(buf));
		errno = EPIPE;
		if (readn(from, buf, part) != part || writen(fd, buf, part) != part)
			break;
	}
	err = size || close(fd) || rename(temporary, name) ? errno : 0;
	if (err)
		unlink(temporary);
	sframe_cache_dir__trim(dir);
	return err;
}

/*
 * The saver is a child process that writes one entry, since a converter under sframe_confine()
 * cannot open files.  It reads the entry's size and then its bytes from @pipe.  Its exit status
 * is 0 or an errno.
 */
struct saver {
	pid_t	pid;
	int	pipe;
};

static int start_saver(struct saver *saver, const char *name)
{
	sigset_t all;
	int fds[2];
	u64 size;

	if (pipe2(fds, O_CLOEXEC))
		return -errno;
	*saver = (struct saver) { fork(), fds[1] };
	if (saver->pid) {
		close(fds[0]);
		if (saver->pid < 0)
			close(fds[1]);
		return saver->pid < 0 ? -errno : 0;
	}

	/*
	 * Block all signals, since one could kill the saver and leave its temporary file behind.
	 * With SIGXFSZ blocked, exceeding RLIMIT_FSIZE is an ordinary write error.
	 */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/*
	 * Close the pipe's write end here, in case sframe_close_all_but() fails.  While that end
	 * is open, the saver would never see end-of-file.
	 */
	close(fds[1]);
	sframe_close_all_but(fds[0]);
	if (readn(fds[0], &size, sizeof(size)) != sizeof(size))
		_exit(0);
	_exit(size > sframe_cache_dir__limit() ? EFBIG : replace_file(name, fds[0], size));
}

/* Sends the entry to the saver, and waits for it to exit.  If @tables is NULL, nothing is saved. */
static int finish_saver(struct saver *saver, const struct sframe_tables *tables,
			const struct sframe_digests *digests)
{
	u64 size = tables ? sframe_tables__file_size(tables) : 0;
	int status = 0;

	if (tables && writen(saver->pipe, &size, sizeof(size)) > 0)
		sframe_tables__write(tables, digests, saver->pipe);
	close(saver->pipe);
	waitpid(saver->pid, &status, 0);
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

static int make_entry(struct sframe_source *source, const char *name, bool confine,
		      struct sframe_tables *tables, int *save_err)
{
	struct sframe_digests digests = {};
	struct saver saver = {};
	int err;

	if (sframe_cache__postpone && sframe_source__has_parts(source))
		return -EINPROGRESS;

	/* The saver may exit before it has read the whole entry. */
	signal(SIGPIPE, SIG_IGN);
	if (getrandom(digests.key, sizeof(digests.key), GRND_INSECURE) != sizeof(digests.key))
		*save_err = -errno;
	*save_err = *save_err ?: sframe_cache__read_only ? -EROFS : start_saver(&saver, name);
	if (confine)
		sframe_confine(UNWIND_SIDE_IOC_ANSWER, UNWIND_SIDE_IOC_ANSWER);

	source->reads = &tables->reads;
	source->key = digests.key;
	err = sframe_source__convert(source, tables) ?: tables->reads.failed ? -ENOMEM : 0;
	source->reads = NULL;
	source->key = NULL;

	if (!err)
		fill_digests(&digests, source, tables);
	*save_err = *save_err ?: finish_saver(&saver, err ? NULL : tables, &digests);
	return err;
}

/*
 * Gets the tables of one ELF file, which is @member if @fd is an archive.  A member that is built
 * for a different architecture than perf is refused, since it cannot be running here.
 */
static int get_one(int fd, const char *path, const struct sframe_member *member, bool confine,
		   struct sframe_tables *tables, int *save_err)
{
	char entry[SFRAME_ENTRY_NAME_SIZE];
	struct sframe_source source;
	int err;

	*tables = (struct sframe_tables) {};
	err = sframe_source__open_member(&source, fd, path, member);
	if (!err && member && source.arch->machine != __ehdr_start.e_machine)
		err = -EOPNOTSUPP;
	if (!err) {
		entry_name(&source, entry);
		if (!load(&source, entry, tables))
			err = sframe_lacked_memory() ? -ENOMEM :
			      make_entry(&source, entry, confine, tables, save_err);
	}
	sframe_source__close(&source);
	return err ?: tables->main.size ? 0 : -ENODATA;
}

/* Combines the tables of an archive's libraries.  Each library has a cache entry of its own. */
static int get_archive(int fd, const char *path, bool confine, struct sframe_tables *tables,
		       int *save_err)
{
	struct sframe_splice splice = {};
	struct sframe_member *members;
	size_t nr = sframe_archive__libraries(fd, &members);
	int err = 0, splice_err;

	for (size_t i = 0; i < nr && err != -ENOMEM; i++) {
		err = get_one(fd, path, &members[i], confine, tables, save_err);
		if (!err)
			sframe_splice__add(&splice, tables, 0, members[i].size, members[i].start);
		sframe_tables__exit(tables);
	}
	free(members);
	splice_err = sframe_splice__finish(&splice, tables);
	return err == -ENOMEM ? err : nr ? splice_err : -ENOEXEC;
}

/**
 * sframe_cache__get - get a file's tables from the cache, or make them and cache them
 * @fd: An ELF file, or a zip archive that contains some.
 * @path: Its name, for messages and for finding its debug file.
 * @confine: Call sframe_confine() before converting.  That lasts for the rest of the calling
 *	process's life.
 * @tables: Gets the tables.  The caller frees them with sframe_tables__exit(), even on failure.
 * @save_err: Gets 0, or the negative errno with which storing the tables in the cache failed.
 *
 * Context: Forks a child and waits for it, and leaves SIGPIPE ignored.
 * Return: 0, -ENODATA if no code has a rule, or another negative errno.
 */
int sframe_cache__get(int fd, const char *path, bool confine, struct sframe_tables *tables,
		      int *save_err)
{
	int err;

	*save_err = 0;
	err = get_one(fd, path, NULL, confine, tables, save_err);
	return err == -ENOEXEC ? get_archive(fd, path, confine, tables, save_err) : err;
}

/* Makes sure that the tables of the file @fd are in the cache. */
int sframe__cache_file(int fd, const char *path)
{
	struct sframe_tables tables;
	int err, save_err;

	err = sframe_cache__get(fd, path, false, &tables, &save_err);
	sframe_tables__exit(&tables);
	if (save_err)
		pr_err("Cannot write to the cache in %s: %s\n", buildid_dir, strerror(-save_err));
	return err ?: save_err;
}
