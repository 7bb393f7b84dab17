// SPDX-License-Identifier: GPL-2.0
/*
 * Identifies the contents of each mapping while it is being recorded.
 *
 * The table of build IDs at the end of perf.data is not enough.  Pipes and rotated files have no
 * such table, and by the end a path may refer to a different file.  The kernel puts most build IDs
 * into its MMAP2 records.  This file does the same for synthesized records, and writes an ID note
 * (see dso-contents.c) for each mapping that still lacks an ID.
 */
#include "mapping-ids.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "accessors.h"
#include "config.h"
#include "debug.h"
#include "names/dso-contents.h"
#include "dso.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "mkdir-owner.h"
#include "mmap.h"
#include "perf-sys.h"
#include "seen-files.h"
#include "strlist.h"
#include "symbol.h"
#include "util.h"
#include "vdso.h"

/* A file counts as hung if no block of it could be read for this long. */
#define TIMEOUT_SECONDS	2
/* The longest wait for a slow file.  No ring buffer is read meanwhile, so events can be lost. */
#define MAX_SECONDS		20
#define MAX_HUNG_DEVICES	16

/**
 * struct recorder - the state of the one recording that this process makes
 * @evlist: The recorded events.  It is NULL if mappings are not to be identified.
 * @has_supply: perf supplies side tables, so its workers (see seen-files.c) copy files too.
 * @write: The function that writes records.
 * @data: The first argument of @write.
 * @started: When the recording started, by seen_files__now().
 * @vdso: The ID of perf's own vDSO.
 * @lock: Guards the fields below, since several threads can read ring buffers or synthesize.
 * @clock_offset: Adding this to the time of a record gives a time by seen_files__now().
 * @clock_measured: When @clock_offset was measured, or 0 if it has not been.
 * @offered: The build IDs of the files that offer_to_cache() has handled.
 * @nr_hung: The number of devices in @hung.
 * @hung: The devices on which reading a file has timed out.
 */
static struct recorder {
	struct evlist		*evlist;
	bool			has_supply;
	mapping_ids__write_t	write;
	void			*data;
	u64			started;
	struct file_id		vdso;
	pthread_mutex_t		lock;
	u64			clock_offset;
	u64			clock_measured;
	struct strlist		*offered;
	int			nr_hung;
	dev_t			hung[MAX_HUNG_DEVICES];
} recorder = { .lock = PTHREAD_MUTEX_INITIALIZER };

/*
 * Turns identification on.  Call this after seen_files__start(), and before any record is
 * written.  @evlist and @data must last until the recording ends.
 */
void mapping_ids__start(struct evlist *evlist, bool has_supply, mapping_ids__write_t write,
			void *data)
{
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

	recorder.evlist = evlist;
	recorder.has_supply = has_supply;
	recorder.write = write;
	recorder.data = data;
	recorder.started = seen_files__now();
	recorder.offered = strlist__new(NULL, NULL);

	if (memory < 0)
		return;
	if (build_id__read_at(memory, getauxval(AT_SYSINFO_EHDR), &recorder.vdso.bytes))
		recorder.vdso.kind = FILE_ID__BUILD_ID;
	close(memory);
}

/*
 * Sets recorder.clock_offset.  No system call reads the default clock of perf events.  But
 * mapping the ring buffer of a dummy event writes an MMAP record into that buffer, and the record
 * has a timestamp.
 */
static void measure_clock(void)
{
	const struct perf_event_attr *recorded = &evlist__first(recorder.evlist)->core.attr;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap_data = 1,
		.exclude_kernel = 1,
		.use_clockid = recorded->use_clockid,
		.clockid = recorded->clockid,
	};
	int fd = sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	u64 narrowest = UINT64_MAX;

	/* Keep the best of three tries, since perf may be preempted between reading the clocks. */
	for (int i = 0; fd >= 0 && i < 3; i++) {
		u64 before = seen_files__now();
		void *ring = mmap(NULL, 2 * page_size, PROT_READ, MAP_SHARED, fd, 0);
		u64 after = seen_files__now();
		const struct perf_event_header *record;

		if (ring == MAP_FAILED)
			break;
		record = ring + page_size;
		if (record->size && after - before < narrowest) {
			narrowest = after - before;
			recorder.clock_offset = after - ((u64 *)record)[record->size / 8 - 1];
			recorder.clock_measured = after;
		}
		munmap(ring, 2 * page_size);
	}
	if (fd >= 0)
		close(fd);
}

/*
 * Converts the @time of a record to the clock of seen_files__now().  If that is impossible,
 * returns the start of the recording.  Too early a time can leave a file unidentified, but cannot
 * make perf take symbols from the wrong version of the file.
 */
static u64 wall_time(u64 time)
{
	if (!time || time == (u64)-1)
		return recorder.started;
	if (seen_files__now() - recorder.clock_measured > NSEC_PER_SEC)
		measure_clock();
	return recorder.clock_measured ? time + recorder.clock_offset : recorder.started;
}

/* The arguments and results of inspect(), whose thread is abandoned if the file system hangs */
struct inspection {
	struct mapped_file	file;
	struct file_id		id;
	u64			since;
	char			name[];
};

static void *inspect(void *arg)
{
	struct inspection *inspection = arg;
	char path[PATH_MAX];
	int fd = mapped_file__open(&inspection->file, path, sizeof(path));

	if (fd >= 0) {
		inspection->since = seen_files__add(fd, inspection->name, &inspection->id);
		close(fd);
	}
	return NULL;
}

/*
 * Runs @job in a thread, and waits while it makes progress.  Returns false if the thread has
 * been abandoned.  It then still uses @arg, which the caller must not free.
 */
static bool run_unless_hung(void *(*job)(void *), void *arg)
{
	int rounds = MAX_SECONDS / TIMEOUT_SECONDS;
	unsigned long progress;
	sigset_t all, old;
	pthread_t thread;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&thread, NULL, job, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (err)
		return true;

	do {
		struct timespec deadline;

		progress = __atomic_load_n(&file_id__progress, __ATOMIC_RELAXED);
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += TIMEOUT_SECONDS;
		if (!pthread_timedjoin_np(thread, NULL, &deadline))
			return true;
	} while (--rounds && progress != __atomic_load_n(&file_id__progress, __ATOMIC_RELAXED));

	pthread_detach(thread);
	return false;
}

static bool is_known_to_hang(const struct mapped_file *file)
{
	for (int i = 0; i < recorder.nr_hung; i++) {
		if (recorder.hung[i] == file->dev)
			return true;
	}
	return recorder.nr_hung == MAX_HUNG_DEVICES || seen_files__hangs(file);
}

/*
 * Sets @id to the ID of the current contents of @file.  Returns the time since which the file has
 * had those contents, or 0 if that is unknown.
 */
static u64 identify_present(const struct mapped_file *file, struct file_id *id)
{
	struct inspection *inspection;
	u64 since;

	*id = (struct file_id) { .kind = FILE_ID__UNKNOWN };
	if (is_known_to_hang(file))
		return 0;
	inspection = malloc(sizeof(*inspection) + strlen(file->name) + 1);
	if (!inspection)
		return 0;
	*inspection = (struct inspection) { .file = *file, .id = *id };
	memcpy(inspection->name, file->name, strlen(file->name) + 1);
	inspection->file.name = inspection->name;

	if (!run_unless_hung(inspect, inspection)) {
		if (seen_files__blame_cache())
			return identify_present(file, id);
		recorder.hung[recorder.nr_hung++] = file->dev;
		return 0;
	}

	*id = inspection->id;
	since = inspection->since;
	free(inspection);
	return since;
}

/*
 * Copies the file of @mapping into the build ID cache now, while it probably still exists.  This is
 * needed only without side tables, since the side table workers otherwise make the copy.
 */
static void offer_to_cache(const struct perf_record_mmap2 *mapping)
{
	struct mapped_file file = { .pid = mapping->tid, .name = mapping->filename };
	char hex[SBUILD_ID_SIZE];
	struct file_id id;

	build_id__init(&file.build_id, mapping->build_id, mapping->build_id_size);
	build_id__snprintf(&file.build_id, hex, sizeof(hex));
	if (recorder.offered && !strlist__add(recorder.offered, hex))
		identify_present(&file, &id);
}

/*
 * Sets @id to the contents that were mapped.  @time is the time of the kernel's record, or NULL
 * for a synthesized record, which describes the present.
 */
static void identify_file(const struct perf_record_mmap2 *mapping, const u64 *time,
			  struct file_id *id)
{
	const struct mapped_file file = {
		.pid = mapping->tid,
		.name = mapping->filename,
		.dev = makedev(mapping->maj, mapping->min),
		.ino = mapping->ino,
	};
	u64 since = identify_present(&file, id), mapped;

	if (id->kind != FILE_ID__UNKNOWN && (!time || since < recorder.started))
		return;
	mapped = time ? wall_time(*time) : seen_files__now();
	if (id->kind != FILE_ID__UNKNOWN && since <= mapped)
		return;
	/*
	 * The file has changed or gone since it was mapped, so use the ID that a side table
	 * worker found.  Skip files that are not ELF, such as those with generated code: they
	 * change all the time and have no symbols.
	 */
	if (id->kind != FILE_ID__NONE && !seen_files__recall(&file, mapped, id))
		*id = (struct file_id) { .kind = FILE_ID__UNKNOWN };
}

static bool is_file(const struct perf_record_mmap2 *mapping)
{
	return mapping->filename[0] == '/' && !is_anon_memory(mapping->filename) &&
	       !is_no_dso_memory(mapping->filename) && !(mapping->flags & MAP_HUGETLB);
}

/*
 * Sets @id for @mapping.  The kind of @id is %FILE_ID__NONE if there is no ID to add to the record.
 */
static void identify(const struct perf_record_mmap2 *mapping, const u64 *time, struct file_id *id)
{
	bool has_id = mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;

	*id = (struct file_id) {};
	if ((mapping->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    (mapping->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		return;
	/*
	 * All 64-bit processes have the same vDSO as a 64-bit perf.  A 32-bit process has a
	 * different one.
	 */
	if (is_vdso_map(mapping->filename) && mapping->start > UINT32_MAX && sizeof(long) == 8)
		*id = recorder.vdso;
	if (!is_file(mapping) || (has_id ? recorder.has_supply : !mapping->ino))
		return;

	pthread_mutex_lock(&recorder.lock);
	if (has_id)
		offer_to_cache(mapping);
	else
		identify_file(mapping, time, id);
	pthread_mutex_unlock(&recorder.lock);
}

static int write_note(struct mmap *map, const struct perf_record_mmap2 *mapping, u64 time,
		      const struct file_id *id)
{
	union perf_event note;

	if (id->kind == FILE_ID__NONE)
		return 0;
	perf_event__make_id_note(&note, mapping, time, id);
	return recorder.write(recorder.data, map, &note, note.header.size);
}

/* An MMAP2 record with room for the longest file name, and for the sample ID after that */
union mapping_event {
	union perf_event	event;
	char			bytes[sizeof(struct perf_record_mmap2) + 8 * sizeof(u64)];
};

static int scan_mapping(struct mmap *map, size_t offset, size_t size)
{
	size_t first = min_t(size_t, size, map->core.mask + 1 - offset);
	const void *ring = map->core.base + page_size;
	union mapping_event copy;
	struct file_id id;
	u64 time = 0;

	if (size > sizeof(copy))
		return 0;
	memcpy(copy.bytes, ring + offset, first);
	memcpy(copy.bytes + first, ring, size - first);
	if (evlist__parse_sample_timestamp(recorder.evlist, &copy.event, &time))
		time = 0;
	identify(&copy.event.mmap2, &time, &id);
	return write_note(map, &copy.event.mmap2, time, &id);
}

/* Writes ID notes for the MMAP2 records that perf_mmap__read_init() has just found in @map. */
int mapping_ids__scan(struct mmap *map)
{
	u64 pos = map->core.start;
	int err = 0;

	while (recorder.evlist && !err && pos != map->core.end) {
		size_t offset = pos & map->core.mask;
		const struct perf_event_header *header = map->core.base + page_size + offset;

		if (!header->size || header->size > map->core.end - pos)
			break;
		if (header->type == PERF_RECORD_MMAP2)
			err = scan_mapping(map, offset, header->size);
		pos += header->size;
	}
	return err;
}

static void set_build_id(struct perf_record_mmap2 *mapping, const struct build_id *bid)
{
	mapping->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	mapping->build_id_size = bid->size;
	mapping->__reserved_1 = 0;
	mapping->__reserved_2 = 0;
	memset(mapping->build_id, 0, sizeof(mapping->build_id));
	memcpy(mapping->build_id, bid->data, bid->size);
}

/*
 * Writes the MMAP record of the kernel or of a module as an MMAP2 record with a build ID.  The
 * ID comes from sysfs, so it is that of the running code, whatever is on the disk.
 */
static int write_kernel_mapping(union perf_event *event, struct machine *machine)
{
	size_t rest = event->header.size - offsetof(struct perf_record_mmap, filename);
	struct map *map = maps__find(machine__kernel_maps(machine), event->mmap.start);
	struct dso *dso = map ? map__dso(map) : NULL;
	union mapping_event copy = {};

	if (dso && dso__has_build_id(dso) && (__map__is_kernel(map) || __map__is_kmodule(map))) {
		struct perf_record_mmap2 *mapping = &copy.event.mmap2;
		size_t head = offsetof(struct perf_record_mmap2, filename);

		/* MMAP and MMAP2 records have the same layout up to the file name of MMAP. */
		memcpy(copy.bytes, event, offsetof(struct perf_record_mmap, filename));
		memcpy(copy.bytes + head, event->mmap.filename, rest);
		mapping->header.type = PERF_RECORD_MMAP2;
		mapping->header.size = head + rest;
		mapping->prot = PROT_READ | PROT_EXEC;
		set_build_id(mapping, dso__bid(dso));
		event = &copy.event;
	}
	map__put(map);
	return recorder.write(recorder.data, NULL, event, event->header.size);
}

/* Whether the caller must write this synthesized @event with mapping_ids__write_synthesized(). */
bool mapping_ids__wants(const union perf_event *event)
{
	if (!recorder.evlist)
		return false;
	if ((event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return event->header.type == PERF_RECORD_MMAP;
	return event->header.type == PERF_RECORD_MMAP2;
}

/* Writes the synthesized mapping @event, with its build ID or else after an ID note. */
int mapping_ids__write_synthesized(union perf_event *event, struct machine *machine)
{
	struct file_id id;
	u64 time = 0;
	int err = 0;

	if (event->header.type == PERF_RECORD_MMAP)
		return write_kernel_mapping(event, machine);

	/*
	 * The ID note must have its record's time.  A synthesized record has the time 0, unless
	 * it describes code that the program has moved out of its file's mapping.
	 */
	evlist__parse_sample_timestamp(recorder.evlist, event, &time);
	identify(&event->mmap2, NULL, &id);
	if (id.kind == FILE_ID__BUILD_ID)
		set_build_id(&event->mmap2, &id.bytes);
	else
		err = write_note(NULL, &event->mmap2, time, &id);
	return err ?: recorder.write(recorder.data, NULL, event, event->header.size);
}

/* Blocks if the build ID cache's file server hangs: statfs() always asks the server. */
static void *probe_cache(void *arg __maybe_unused)
{
	struct statfs fs;

	statfs(buildid_dir, &fs);
	return NULL;
}

/*
 * Turns the build ID cache off if it hangs.  Call this before the final pass over the recording,
 * which looks in the cache for every DSO that has a build ID.
 */
void mapping_ids__avoid_hung_cache(void)
{
	if (!recorder.evlist || run_unless_hung(probe_cache, NULL))
		return;
	pr_warning("WARNING: The cache in %s does not answer, and goes unused.\n", buildid_dir);
	set_buildid_dir("/dev/null");
}

static void *cache_kallsyms(void *arg __maybe_unused)
{
	char hex[SBUILD_ID_SIZE];

	if (!symbol_conf.kptr_restrict && sysfs__snprintf_build_id("/", hex, sizeof(hex)) > 0) {
		mkdir_for_owner(buildid_dir);
		build_id_cache__add_s(hex, DSO__NAME_KALLSYMS, NULL, true, false);
	}
	return NULL;
}

/*
 * Copies kallsyms into the build ID cache.  That usually happens when the table of build IDs is
 * written, so call this for a recording that gets no such table.
 */
void mapping_ids__cache_kernel(void)
{
	run_unless_hung(cache_kallsyms, NULL);
}
