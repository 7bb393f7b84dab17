// SPDX-License-Identifier: GPL-2.0
/*
 * Converted tables, in .sframe beside the build-id cache's .build-id.
 *
 * A build ID only names an entry.  Anyone can copy one into another file, and
 * patchelf keeps it while it moves the code.  So an entry also has a digest of
 * all that its tables were made from, under a key that only its owner can read.
 * That is little of the code, so the entry lists the parts of it that count.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "util/debug.h"
#include "util/dso.h"
#include "util/siphash.h"
#include "util/util.h"
#include "internal.h"

/* Raise this when the converter gives other rules, so that entries are made again. */
#define CONVERTER_VERSION	4

/* For an entry's name, only the start of the CFI counts. */
#define NAME_CFI_BYTES		4096

static u64 digest_inputs(const struct sframe_source *source, const u64 key[2], size_t max_cfi)
{
	const Elf_Data *index = source->eh_frame_hdr;
	const u64 places[] = {
		source->eh_frame_hdr_addr, source->has_ifuncs, source->ident[EI_OSABI],
		source->entry, source->go_table.addr, source->go_table.size,
		source->go_text.addr, source->go_text.size,
		source->arch->machine, source->plt.addr, source->plt.size, source->swapcontext,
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

/* The second half lets files with one build ID, or with none, each have an entry. */
static void entry_path(const struct sframe_source *source, char *path, size_t size)
{
	static const u64 no_key[2];
	char id[SBUILD_ID_SIZE] = "none";

	if (source->build_id.size)
		build_id__sprintf(&source->build_id, id);
	scnprintf(path, size, "%s/.sframe/%s-%016" PRIx64, buildid_dir, id,
		  digest_inputs(source, no_key, NAME_CFI_BYTES));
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

static bool load(const struct sframe_source *source, const char *path, struct sframe_tables *tables)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct sframe_stamp stamp, expected;
	bool good = false;
	struct stat st;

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
	close(fd);
	if (!good)
		sframe_tables__exit(tables);
	return good;
}

/* Readers see all of the new file or none of it.  A crash leaves a bad digest at worst. */
static int replace_file(const char *path, const struct sframe_tables *tables,
			const struct sframe_stamp *stamp)
{
	char temporary[PATH_MAX];
	sigset_t all, old;
	int fd, err = 0;

	scnprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);

	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0) {
		err = -errno;
	} else {
		err = sframe_tables__write(tables, stamp, fd);
		if (close(fd) || (!err && rename(temporary, path)))
			err = -errno;
		if (err)
			unlink(temporary);
	}

	/* This drops a pending one: a limit on file sizes must cost only the entry. */
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return err;
}

static int save(const struct sframe_source *source, char *path, const struct sframe_tables *tables,
		struct sframe_stamp *stamp)
{
	char *slash = strrchr(path, '/');

	if (tables->reads.failed)
		return -ENOMEM;
	fill_stamp(stamp, source, tables);

	*slash = '\0';
	mkdir_p(path, 0755);
	*slash = '/';
	return replace_file(path, tables, stamp);
}

static int make_entry(struct sframe_source *source, char *path, struct sframe_tables *tables,
		      int *save_err)
{
	struct sframe_stamp stamp = {};
	int err;

	if (getrandom(stamp.key, sizeof(stamp.key), GRND_INSECURE) != sizeof(stamp.key))
		*save_err = -errno;
	source->reads = &tables->reads;
	source->key = stamp.key;
	err = sframe_source__convert(source, tables);
	source->reads = NULL;
	source->key = NULL;

	if (!err && !*save_err)
		*save_err = save(source, path, tables, &stamp);
	return err;
}

/*
 * Gets the tables for the file @fd, from the cache or else into it.  A failure to
 * store them goes only to *@save_err.  @tables are to be freed even if this fails.
 */
int sframe_cache__get(int fd, const char *path, struct sframe_tables *tables, int *save_err)
{
	struct sframe_source source;
	char entry[PATH_MAX];
	int err;

	*tables = (struct sframe_tables) {};
	*save_err = 0;
	err = sframe_source__open(&source, fd, path);
	if (!err) {
		entry_path(&source, entry, sizeof(entry));
		if (!load(&source, entry, tables))
			err = make_entry(&source, entry, tables, save_err);
	}
	sframe_source__close(&source);
	return err ?: tables->main.size ? 0 : -ENODATA;
}

int sframe__cache_file(int fd, const char *path)
{
	struct sframe_tables tables;
	int err, save_err;

	err = sframe_cache__get(fd, path, &tables, &save_err);
	sframe_tables__exit(&tables);
	if (save_err)
		pr_err("Cannot write to the cache in %s\n", buildid_dir);
	return err ?: save_err;
}
