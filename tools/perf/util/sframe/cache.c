// SPDX-License-Identifier: GPL-2.0
/*
 * Converted tables, in .sframe beside the build-id cache's .build-id.
 *
 * A build ID only names an entry.  Anyone can copy one into another file, and
 * patchelf keeps it while it moves the code.  So an entry also has a digest of
 * all that its tables were made from, under a key that only its owner can read.
 * That is little of the code, so the entry lists the parts of it that count.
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

#include "util/debug.h"
#include "util/dso.h"
#include "util/siphash.h"
#include "util/util.h"
#include "confine.h"
#include "internal.h"

/* Raise this when the converter gives other rules, so that entries are made again. */
#define CONVERTER_VERSION	6

/* For an entry's name, only the start of the CFI counts. */
#define NAME_CFI_BYTES		4096
/* An entry's modification time tells when it was last used, to within this. */
#define TOUCH_SECONDS		3600

bool sframe_cache__read_only;

/* From the linker: perf's own ELF header */
extern const Elf64_Ehdr __ehdr_start;

static u64 digest_inputs(const struct sframe_source *source, const u64 key[2], size_t max_cfi)
{
	const Elf_Data *index = source->eh_frame_hdr;
	const u64 places[] = {
		source->eh_frame_hdr_addr, source->has_ifuncs, source->ident[EI_OSABI],
		source->entry, source->go_table.addr, source->go_table.size,
		source->go_text.addr, source->go_text.size,
		source->arch->machine, source->plt.addr, source->plt.size, source->swapcontext,
		source->is_fixed, source->is_program,
		siphash(source->symbols.data, source->symbols.size, key),
		/* Another release of libdw may read the same CFI otherwise. */
		siphash(dwfl_version(NULL), strlen(dwfl_version(NULL)), key),
	};
	u64 parts[5 + 2 * NR_CFI_KINDS] = {
		CONVERTER_VERSION,
		siphash(places, sizeof(places), key),
		siphash(source->phdrs, source->nr_phdrs * sizeof(*source->phdrs), key),
		siphash(source->code, source->nr_code * sizeof(*source->code), key),
		index ? siphash(index->d_buf, min(index->d_size, max_cfi), key) : 0,
	};

	for (int i = 0; i < NR_CFI_KINDS; i++) {
		const struct cfi_section *section = &source->sections[i];

		if (!section->cfi)
			continue;
		parts[5 + 2 * i] = section->addr;
		parts[6 + 2 * i] = siphash(section->data->d_buf,
					   min(section->data->d_size, max_cfi), key);
	}
	return siphash(parts, sizeof(parts), key);
}

static void fill_stamp(struct sframe_stamp *stamp, const struct sframe_source *source,
		       const struct sframe_tables *tables)
{
	const u64 parts[] = {
		siphash(tables->main.data, tables->main.size, stamp->key),
		siphash(tables->rbx.data, tables->rbx.size, stamp->key),
		siphash(tables->reads.data, tables->reads.size, stamp->key),
	};

	stamp->inputs = digest_inputs(source, stamp->key, SIZE_MAX);
	stamp->contents = siphash(parts, sizeof(parts), stamp->key);
}

/* The second half gives each user, and files with one build ID or with none, an entry each. */
static void entry_name(const struct sframe_source *source, char *name)
{
	const u64 key[2] = { geteuid() };
	char id[SBUILD_ID_SIZE] = "none";

	if (source->build_id.size)
		build_id__sprintf(&source->build_id, id);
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

		same = code && siphash(code, got, key) == read->digest;
		free(code);
	}
	return same;
}

static bool load(const struct sframe_source *source, const char *name, struct sframe_tables *tables)
{
	int dir = sframe_cache_dir__open(false);
	int fd = dir < 0 ? -1 : openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct sframe_stamp stamp, expected;
	bool good = false;
	struct stat st;

	if (dir >= 0)
		close(dir);
	if (fd < 0)
		return false;
	/* Under sudo, the cache can be someone else's. */
	if (!fstat(fd, &st) && st.st_uid == geteuid() && !(st.st_mode & 077) &&
	    !sframe_tables__read(tables, &stamp, fd)) {
		expected = stamp;
		fill_stamp(&expected, source, tables);
		good = !memcmp(&stamp, &expected, sizeof(stamp)) &&
		       has_same_code(source, &tables->reads, stamp.key);
	}
	if (good && !sframe_cache__read_only && time(NULL) - st.st_mtime > TOUCH_SECONDS)
		futimens(fd, NULL);
	close(fd);
	if (!good)
		sframe_tables__exit(tables);
	return good;
}

/* Readers see all of the new file or none of it.  A crash leaves a bad digest at worst. */
static int replace_file(const char *name, int from, u64 size)
{
	int fd, err, dir = sframe_cache_dir__open(true);
	char temporary[SFRAME_ENTRY_NAME_SIZE];
	ssize_t part = 0;

	/* The saver is a process of its own, and needs no other directory. */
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
 * A process that writes one entry, for a converter that may not open files.  It gets the size
 * and then the bytes from @pipe, and exits with an errno.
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

	/* It must leave no temporary file, and a limit on file sizes must cost only the entry. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* Without memory to list its descriptors, it would wait for its own end of the pipe. */
	close(fds[1]);
	sframe_close_all_but(fds[0]);
	if (readn(fds[0], &size, sizeof(size)) != sizeof(size))
		_exit(0);
	_exit(size > sframe_cache_dir__limit() ? EFBIG : replace_file(name, fds[0], size));
}

/* With no @tables, nothing is saved. */
static int finish_saver(struct saver *saver, const struct sframe_tables *tables,
			const struct sframe_stamp *stamp)
{
	u64 size = tables ? sframe_tables__file_size(tables) : 0;
	int status = 0;

	if (tables && writen(saver->pipe, &size, sizeof(size)) > 0)
		sframe_tables__write(tables, stamp, saver->pipe);
	close(saver->pipe);
	waitpid(saver->pid, &status, 0);
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

static int make_entry(struct sframe_source *source, const char *name, bool confine,
		      struct sframe_tables *tables, int *save_err)
{
	struct sframe_stamp stamp = {};
	struct saver saver = {};
	int err;

	/* The saver may give up before it has read everything. */
	signal(SIGPIPE, SIG_IGN);
	if (getrandom(stamp.key, sizeof(stamp.key), GRND_INSECURE) != sizeof(stamp.key))
		*save_err = -errno;
	*save_err = *save_err ?: sframe_cache__read_only ? -EROFS : start_saver(&saver, name);
	if (confine)
		sframe_confine(UNWIND_SIDE_IOC_ANSWER);

	source->reads = &tables->reads;
	source->key = stamp.key;
	err = sframe_source__convert(source, tables) ?: tables->reads.failed ? -ENOMEM : 0;
	source->reads = NULL;
	source->key = NULL;

	if (!err)
		fill_stamp(&stamp, source, tables);
	*save_err = *save_err ?: finish_saver(&saver, err ? NULL : tables, &stamp);
	return err;
}

/* A member of an archive counts only if it is for this machine, and so could be running. */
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

/* Each library has an entry of its own. */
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

/*
 * Gets the tables for the file or archive @fd, from the cache or else into it.  A failure to
 * store them goes only to *@save_err.  @tables are to be freed even if this fails.
 * With @confine, the caller may be under sframe_confine() afterwards.
 */
int sframe_cache__get(int fd, const char *path, bool confine, struct sframe_tables *tables,
		      int *save_err)
{
	int err;

	*save_err = 0;
	err = get_one(fd, path, NULL, confine, tables, save_err);
	return err == -ENOEXEC ? get_archive(fd, path, confine, tables, save_err) : err;
}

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
