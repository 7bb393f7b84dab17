/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_NAMES_DSO_CONTENTS_H
#define __PERF_NAMES_DSO_CONTENTS_H

#include "file-id.h"

struct dso;
struct machine;
struct perf_record_header_build_id;
struct perf_record_mmap2;
union perf_event;

/**
 * struct dso_contents - which file contents a DSO stands for, and where to find them
 * @id: The ID that the recording gives to the contents.
 * @replaced: The DSO's path now leads to other contents, or to no file.
 * @copy: If @replaced is set, the path of a file with the right contents, or NULL.
 */
struct dso_contents {
	struct file_id	id;
	bool		replaced;
	char		*copy;
};

/* Set by tools that show running processes.  Files are then identified by their inodes. */
extern bool dso_contents__live;

void perf_event__make_id_note(union perf_event *note, const struct perf_record_mmap2 *mapping,
			      u64 time, const struct file_id *id);
int machine__add_id_note(struct machine *machine, const struct perf_record_header_build_id *note);
bool machine__identify_mapping(struct machine *machine, const struct perf_record_mmap2 *mapping,
			       u64 time, struct file_id *id);
void machine__exit_id_notes(struct machine *machine);

void dso__set_file_id(struct dso *dso, const struct file_id *id);
bool dso__may_read_build_id(const struct dso *dso);
void dso__find_contents(struct dso *dso);
void dso__disown_other_contents(struct dso *dso, bool has_symbols);

#endif /* __PERF_NAMES_DSO_CONTENTS_H */
