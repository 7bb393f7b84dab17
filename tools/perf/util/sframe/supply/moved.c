// SPDX-License-Identifier: GPL-2.0
/*
 * Tables for "moved text": code that a program has replaced with a copy in anonymous memory at
 * the same address, usually to get it into huge pages.
 *
 * The kernel requests such a range by its addresses.  The rest of the original file is still
 * mapped next to the range, which shows where each segment of the file was loaded.  If the range
 * has the same bytes as the segment that belongs there, it gets the file's rules.  perf also gets a
 * note, from which it makes an MMAP2 record so that the code has names.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/event.h"
#include "util/mapped-file.h"
#include "util/time-utils.h"
#include "../convert/cache.h"
#include "../convert/splice.h"
#include "moved.h"

/* A line of /proc/PID/maps */
struct mapping {
	u64		start;
	u64		end;
	u64		offset;
	char		perms[5];
	unsigned int	major;
	unsigned int	minor;
	u64		ino;
	char		name[PATH_MAX];
};

/*
 * The limit on a file's executable segments, and on the segments that share one page of the
 * file.  A file that BOLT has rewritten has two executable segments.
 */
#define MAX_SEGMENTS	8

/**
 * struct origin - a file that a range may have been copied from
 * @range: The range.
 * @range_fd: The proxy file, which reads the bytes of the range.
 * @mapping: A mapping of another part of the file, next to the range.
 * @fd: The file.
 * @bias: The difference between the file's addresses in the process and in its ELF headers.
 * @texts: The file's executable segments whose bytes have been found in the range.
 * @nr_texts: The number of @texts.
 */
struct origin {
	const struct unwind_side_range	*range;
	int				range_fd;
	const struct mapping		*mapping;
	int				fd;
	u64				bias;
	GElf_Phdr			texts[MAX_SEGMENTS];
	int				nr_texts;
};

static FILE *open_maps(pid_t tid)
{
	char path[32];

	scnprintf(path, sizeof(path), "/proc/%d/maps", tid);
	return fopen(path, "re");
}

static bool read_mapping(FILE *maps, struct mapping *m)
{
	char line[PATH_MAX + 128];
	int name = 0;

	while (!name && maps && fgets(line, sizeof(line), maps)) {
		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &m->start, &m->end, m->perms, &m->offset, &m->major, &m->minor, &m->ino,
			   &name) == 7)
			strlcpy(m->name, line + name, sizeof(m->name));
	}
	return name;
}

static bool is_of_a_file(const struct mapping *m)
{
	return *m->name == '/' && !strstarts(m->name, "/memfd:") &&
	       !strstarts(m->name, "/anon_hugepage") && !strstarts(m->name, "/SYSV");
}

/* Finds the nearest file mappings below and above @range.  A missing one has an empty name. */
static void find_neighbours(const struct unwind_side_range *range, struct mapping neighbours[2])
{
	FILE *maps = open_maps(range->tid);
	struct mapping m;

	while (!*neighbours[1].name && read_mapping(maps, &m)) {
		if (is_of_a_file(&m) && (m.end <= range->start || m.start >= range->end))
			neighbours[m.start >= range->end] = m;
	}
	if (maps)
		fclose(maps);
}

/* Whether the process of @range still has an executable mapping with exactly those bounds. */
bool sframe_moved__is_mapped(const struct unwind_side_range *range)
{
	FILE *maps = open_maps(range->pid);
	struct mapping m = {};

	while (m.end <= range->start && read_mapping(maps, &m))
		;
	if (maps)
		fclose(maps);
	return m.start == range->start && m.end == range->end && strstarts(m.perms, "r-x");
}

/* Sets @start and @end to the addresses that @segment and the range share.  False if none. */
static bool overlap(const struct origin *origin, const GElf_Phdr *segment, u64 *start, u64 *end)
{
	u64 addr = origin->bias + segment->p_vaddr;

	*start = max_t(u64, addr, origin->range->start);
	*end = min_t(u64, addr + segment->p_filesz, origin->range->end);
	return *start < *end;
}

static u64 offset_of(const struct origin *origin, const GElf_Phdr *segment, u64 addr)
{
	return segment->p_offset + (addr - origin->bias - segment->p_vaddr);
}

static bool has_same_bytes(const struct origin *origin, const GElf_Phdr *segment)
{
	static char in_file[65536], in_range[sizeof(in_file)];
	u64 addr, end;
	ssize_t size;

	for (overlap(origin, segment, &addr, &end); addr < end; addr += size) {
		size = min_t(u64, end - addr, sizeof(in_file));
		if (preadn(origin->fd, in_file, size, offset_of(origin, segment, addr)) != size ||
		    preadn(origin->range_fd, in_range, size, addr) != size ||
		    memcmp(in_file, in_range, size))
			return false;
	}
	return true;
}

static bool try_bias(struct origin *origin, Elf *elf, u64 bias)
{
	GElf_Phdr segment;
	u64 start, end;

	origin->bias = bias;
	origin->nr_texts = 0;
	for (int i = 0; origin->nr_texts < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    overlap(origin, &segment, &start, &end) && has_same_bytes(origin, &segment))
			origin->texts[origin->nr_texts++] = segment;
	}
	return origin->nr_texts;
}

/*
 * Finds @origin->bias, from the ELF segment that @origin->mapping belongs to.  Several segments
 * can share a page of the file, so try each candidate until the range's bytes match.
 */
static bool find_bias(struct origin *origin)
{
	Elf *elf = elf_begin(origin->fd, ELF_C_READ, NULL);
	const struct mapping *m = origin->mapping;
	bool found = false;
	GElf_Phdr segment;
	int tries = 0;

	for (int i = 0; !found && tries < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || m->offset + page_size <= segment.p_offset ||
		    m->offset >= segment.p_offset + segment.p_filesz)
			continue;
		tries++;
		found = try_bias(origin, elf, m->start - m->offset + segment.p_offset -
					      segment.p_vaddr);
	}
	elf_end(elf);
	return found;
}

static void tell_perf(const struct origin *origin, const GElf_Phdr *segment, u64 checked_at,
		      int log)
{
	const struct mapping *m = origin->mapping;
	struct sframe_moved_note note = {
		.range = *origin->range,
		.checked_at = checked_at,
		.mmap2 = {
			.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER },
			.pid = origin->range->pid, .tid = origin->range->tid,
			.maj = m->major, .min = m->minor, .ino = m->ino,
			.prot = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE,
		},
	};
	u64 start, end;

	overlap(origin, segment, &start, &end);
	note.mmap2.start = start;
	note.mmap2.len = end - start;
	note.mmap2.pgoff = offset_of(origin, segment, start);
	strlcpy(note.mmap2.filename, m->name, sizeof(note.mmap2.filename));
	writen(log, &note, sizeof(note));
}

static bool find_origin(struct origin *origin, const struct mapping *m, char *path, size_t size)
{
	const struct mapped_file file = {
		.pid = origin->range->tid, .name = m->name,
		.dev = makedev(m->major, m->minor), .ino = m->ino,
	};

	origin->mapping = m;
	origin->fd = *m->name ? mapped_file__open(&file, path, size) : -1;
	if (origin->fd < 0)
		return false;
	if (find_bias(origin))
		return true;
	close(origin->fd);
	return false;
}

/**
 * sframe_moved__get - make the tables for a range, from those of the file that it came from
 * @fd: The proxy file for the range.
 * @range: The range, from UNWIND_SIDE_IOC_RANGE.
 * @log: The log of moved text.  If the file is found, the log gets a &struct sframe_moved_note for
 *	each segment, and is then closed.
 * @tables: Gets the tables.  The caller frees them with sframe_tables__exit(), even on failure.
 *
 * Context: A worker.  It may be under sframe_confine() afterwards.
 * Return: 0, -ENODATA if no neighbouring file has the code, or another negative errno.
 */
int sframe_moved__get(int fd, const struct unwind_side_range *range, int log,
		      struct sframe_tables *tables)
{
	struct origin origin = { .range = range, .range_fd = fd };
	struct mapping neighbours[2] = {};
	struct sframe_splice splice = {};
	u64 checked_at = rdclock();
	struct sframe_tables whole;
	char path[PATH_MAX];
	int err, save_err;

	*tables = (struct sframe_tables) {};
	elf_version(EV_CURRENT);
	find_neighbours(range, neighbours);
	if (!find_origin(&origin, &neighbours[0], path, sizeof(path)) &&
	    !find_origin(&origin, &neighbours[1], path, sizeof(path))) {
		/*
		 * The search also fails if the requesting thread has exited.  A read then fails
		 * too, and makes the kernel repeat the request for another thread.
		 */
		return pread(fd, path, 1, range->start) < 0 ? -errno : -ENODATA;
	}

	for (int i = 0; i < origin.nr_texts; i++)
		tell_perf(&origin, &origin.texts[i], checked_at, log);
	close(log);

	err = sframe_cache__get(origin.fd, path, true, &whole, &save_err);
	for (int i = 0; !err && i < origin.nr_texts; i++) {
		const GElf_Phdr *text = &origin.texts[i];

		sframe_splice__add(&splice, &whole, text->p_offset, text->p_offset + text->p_filesz,
				   origin.bias + text->p_vaddr);
	}
	sframe_tables__exit(&whole);
	close(origin.fd);
	return err ?: sframe_splice__finish(&splice, tables);
}
