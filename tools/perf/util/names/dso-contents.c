// SPDX-License-Identifier: GPL-2.0
/*
 * Take symbols only from the file contents that were mapped, even if the path has since been
 * given to another file.
 *
 * An MMAP2 record may identify the contents by a build ID.  If it has none, perf record can
 * write an "ID note" before it.  That is a HEADER_BUILD_ID record without a CPU mode, which
 * other versions of perf ignore.  In place of a file name, the note has a letter for the kind
 * of ID, followed by a key that identifies the MMAP2 record.
 */
#include "names/dso-contents.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "accessors.h"
#include "debug.h"
#include "dso.h"
#include "escape.h"
#include "event.h"
#include "hashmap.h"
#include "machine.h"
#include "namespaces.h"
#include "symbol.h"
#include "vdso.h"

#define KEY_SIZE	80

static const char kind_letters[] = {
	[FILE_ID__NONE] = '-', [FILE_ID__BUILD_ID] = 'B', [FILE_ID__DIGEST] = 'D',
	[FILE_ID__UNKNOWN] = 'U',
};

struct id_note {
	struct file_id	id;
	char		key[KEY_SIZE];
};

bool dso_contents__live;

static void make_key(char *key, const struct perf_record_mmap2 *mapping, u64 time)
{
	/* A record without a time stamp (-1) gets the time 0, as synthesized records have. */
	scnprintf(key, KEY_SIZE, "%" PRIu32 " %" PRIx64 " %" PRIu64 " %" PRIu64, mapping->pid,
		  (u64)mapping->start, (u64)mapping->ino, time == (u64)-1 ? 0 : time);
}

/* Fill @note with an ID note that assigns @id to the @mapping recorded at @time. */
void perf_event__make_id_note(union perf_event *note, const struct perf_record_mmap2 *mapping,
			      u64 time, const struct file_id *id)
{
	struct perf_record_header_build_id *record = &note->build_id;
	char *text = record->filename;

	memset(note, 0, sizeof(*record) + KEY_SIZE + 2 * sizeof(u64));
	text[0] = kind_letters[id->kind];
	make_key(text + 1, mapping, time);
	record->header.type = PERF_RECORD_HEADER_BUILD_ID;
	record->header.misc = PERF_RECORD_MISC_CPUMODE_UNKNOWN | PERF_RECORD_MISC_BUILD_ID_SIZE;
	record->header.size = PERF_ALIGN(sizeof(*record) + strlen(text) + 1, sizeof(u64));
	record->pid = HOST_KERNEL_ID;
	record->size = id->bytes.size;
	memcpy(record->data, id->bytes.data, id->bytes.size);
}

static size_t hash_key(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool equal_keys(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

/* If @record is an ID note, keep it for its MMAP2 record.  Returns 0 or -ENOMEM. */
int machine__add_id_note(struct machine *machine, const struct perf_record_header_build_id *record)
{
	ssize_t room = record->header.size - (ssize_t)sizeof(*record);
	struct id_note *note, *old = NULL;
	const char *letter;

	if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) || room <= 0 ||
	    !memchr(record->filename, '\0', room) || record->size > BUILD_ID_SIZE)
		return 0;
	letter = memchr(kind_letters, record->filename[0], sizeof(kind_letters));
	if (!letter)
		return 0;

	if (!machine->id_notes) {
		struct hashmap *notes = hashmap__new(hash_key, equal_keys, NULL);

		if (IS_ERR(notes))
			return -ENOMEM;
		machine->id_notes = notes;
	}

	note = calloc(1, sizeof(*note));
	if (!note)
		return -ENOMEM;
	note->id.kind = letter - kind_letters;
	build_id__init(&note->id.bytes, record->data, record->size);
	strlcpy(note->key, record->filename + 1, sizeof(note->key));
	if (hashmap__set(machine->id_notes, note->key, note, NULL, &old)) {
		free(note);
		return -ENOMEM;
	}
	free(old);
	return 0;
}

/**
 * machine__identify_mapping - find the ID that a recording gives to a mapping's contents
 * @machine: Holds the ID notes that have been read so far.
 * @mapping: The MMAP2 record.
 * @time: The time stamp of @mapping.
 * @id: Set to the ID, whose kind is FILE_ID__NONE if the recording has none.
 *
 * Return: true if @id is from an ID note.  The caller must then find the mapping's DSO by @id and
 * not by the inode, so that different contents get different DSOs.
 */
bool machine__identify_mapping(struct machine *machine, const struct perf_record_mmap2 *mapping,
			       u64 time, struct file_id *id)
{
	struct id_note *note;
	char key[KEY_SIZE];

	*id = (struct file_id) {};
	if (mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		build_id__init(&id->bytes, mapping->build_id,
			       min_t(size_t, mapping->build_id_size, BUILD_ID_SIZE));
		/* perf inject and --buildid-mmap can set the flag without an ID. */
		if (build_id__is_defined(&id->bytes))
			id->kind = FILE_ID__BUILD_ID;
		return false;
	}
	if (!machine->id_notes)
		return false;
	make_key(key, mapping, time);
	if (!hashmap__find(machine->id_notes, key, &note))
		return false;
	*id = note->id;
	return true;
}

void machine__exit_id_notes(struct machine *machine)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!machine->id_notes)
		return;
	hashmap__for_each_entry(machine->id_notes, entry, bucket)
		free(entry->pvalue);
	hashmap__free(machine->id_notes);
	machine->id_notes = NULL;
}

static bool lacks_build_id(const struct file_id *id)
{
	return id->kind == FILE_ID__DIGEST || id->kind == FILE_ID__UNKNOWN;
}

/* Record which contents @dso stands for. */
void dso__set_file_id(struct dso *dso, const struct file_id *id)
{
	if (id->kind == FILE_ID__NONE)
		return;
	dso__contents(dso)->id = *id;
	/*
	 * The DSO may have got a build ID from the header of perf.data, which lists IDs by path.
	 * These contents have no known build ID, so that ID may be another file's.  Drop it.
	 */
	if (lacks_build_id(id)) {
		dso__clear_build_id(dso);
		dso__set_header_build_id(dso, false);
	}
}

/* Whether the DSO may adopt the build ID of the file that is now at its path. */
bool dso__may_read_build_id(const struct dso *dso)
{
	const struct dso_contents *contents = dso__contents_const(dso);

	return !lacks_build_id(&contents->id) && !contents->replaced;
}

/*
 * Whether @path has the DSO's contents.
 *
 * The kernel finds a build ID through the program headers, but symsrc__init() looks only in
 * sections with known names.  If the contents match and symsrc__init() would not find the ID,
 * drop the DSO's build ID so that the file is not refused.
 */
static bool has_contents(struct dso *dso, const char *path)
{
	struct build_id bid;

	if (!file_id__is_at(&dso__contents(dso)->id, path))
		return false;
	if (dso__has_build_id(dso) &&
	    (filename__read_build_id(path, &bid) <= 0 || !dso__build_id_equal(dso, &bid)))
		dso__clear_build_id(dso);
	return true;
}

/*
 * Use perf's own mount namespace if @path has the right contents there.  The DSO's namespace
 * may be wrong: the recorded pid may have been reused, or be from another PID namespace.
 */
static bool fall_back_on_own_namespace(struct dso *dso, const char *path)
{
	struct nsinfo *own;

	if (!dso__nsinfo(dso) || !nsinfo__need_setns(dso__nsinfo(dso)) || !has_contents(dso, path))
		return false;
	own = nsinfo__copy(dso__nsinfo(dso));
	if (!own)
		return false;
	nsinfo__clear_need_setns(own);
	dso__set_nsinfo(dso, own);
	return true;
}

static void find_recorded(struct dso *dso)
{
	struct dso_contents *contents = dso__contents(dso);
	char path[PATH_MAX];
	struct nscookie nsc;

	__symbol__join_symfs(path, sizeof(path), dso__long_name(dso));
	nsinfo__mountns_enter(dso__nsinfo(dso), &nsc);
	contents->replaced = !has_contents(dso, path);
	nsinfo__mountns_exit(&nsc);
	contents->replaced = contents->replaced && !fall_back_on_own_namespace(dso, path);
	if (!contents->replaced)
		return;

	if (!file_id__find_cached(&contents->id, path, sizeof(path)) && dso__nsinfo(dso))
		scnprintf(path, sizeof(path), "/proc/%d/root%s", nsinfo__pid(dso__nsinfo(dso)),
			  dso__long_name(dso));
	if (has_contents(dso, path))
		contents->copy = strdup(path);
}

static void find_live(struct dso *dso)
{
	struct dso_contents *contents = dso__contents(dso);
	const struct dso_id *id = dso__id(dso);
	struct mapped_file file = {
		.pid = nsinfo__pid(dso__nsinfo(dso)),
		.name = dso__long_name(dso),
		.dev = makedev(id->maj, id->min),
		.ino = id->ino,
	};
	char path[PATH_MAX];
	struct build_id bid;
	struct nscookie nsc;
	int fd;

	nsinfo__mountns_enter(dso__nsinfo(dso), &nsc);
	fd = mapped_file__open_at(&file, file.name);
	nsinfo__mountns_exit(&nsc);

	contents->replaced = fd < 0;
	if (contents->replaced)
		fd = mapped_file__open(&file, path, sizeof(path));
	if (fd < 0)
		return;
	if (contents->replaced) {
		contents->copy = strdup(path);
		if (build_id__read_at(fd, 0, &bid))
			dso__set_build_id(dso, &bid);
	}
	close(fd);
}

/*
 * Check whether the DSO's path still leads to the contents that were mapped, and if not, look
 * for a copy.  dso__load() calls this before it enters the DSO's mount namespace.
 */
void dso__find_contents(struct dso *dso)
{
	if (dso__loaded(dso) || dso__kernel(dso) || dso__long_name(dso)[0] != '/' ||
	    is_perf_pid_map_name(dso__long_name(dso)) || dso__is_vdso(dso))
		return;

	if (dso__contents(dso)->id.kind != FILE_ID__NONE)
		find_recorded(dso);
	else if (dso_contents__live && dso__id(dso)->ino && dso__nsinfo(dso) &&
		 !dso__has_build_id(dso) && !symbol_conf.symfs[0])
		find_live(dso);
}

static void warn_of_replaced(struct dso *dso)
{
	char *name = NULL;
	size_t size;
	FILE *text = open_memstream(&name, &size);

	if (!text)
		return;
	fputs_escaped(dso__long_name(dso), text);
	if (!fclose(text))
		pr_warning("No symbols for %s: %s.\n", name,
			   dso__contents(dso)->id.kind == FILE_ID__UNKNOWN ?
			   "perf record could not read what was mapped" :
			   "it is gone or has changed, and the build ID cache has no copy");
	free(name);
}

/*
 * If the DSO's file has been replaced, keep source lines from being read from the new file,
 * since the code that reads them checks no ID.  dso__load() calls this last.
 */
void dso__disown_other_contents(struct dso *dso, bool has_symbols)
{
	const struct dso_contents *contents = dso__contents(dso);

	if (!contents->replaced)
		return;
	/* Without a copy, use a name in brackets, which perf never tries to open. */
	if (!dso__symsrc_filename(dso))
		dso__set_symsrc_filename(dso, strdup(contents->copy ?: "[replaced]"));
	/* A DSO that is in no machine's list is from perf ftrace stack, which warns by itself. */
	if (!has_symbols && !contents->copy && contents->id.kind != FILE_ID__NONE && dso__dsos(dso))
		warn_of_replaced(dso);
}
