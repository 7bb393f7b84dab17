// SPDX-License-Identifier: GPL-2.0
/* Turn the frames of a resolved callchain into pprof's locations, functions and mappings. */
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "profile.h"
#include "util/accessors.h"
#include "util/build-id.h"
#include "util/callchain.h"
#include "util/deferred/status.h"
#include "util/interp/interp.h"
#include "util/map.h"
#include "util/srcline.h"

/*
 * A key of pprof.frames, which saves hashing a frame's names for every sample.  The pointers are
 * only compared, so that table must be cleared whenever a symbol is freed.
 */
struct frame {
	u64			offset;
	unsigned long		caller;
	const struct symbol	*sym;
	const char		*srcline;
	const struct dso	*dso;
};

/* Whether @map has made-up symbols or generated code, so that no file's offsets apply to it */
static bool lacks_file(struct map *map)
{
	const struct dso *dso = map__dso(map);

	return stack_end__is_label(map) || dso__is_interp(dso) ||
	       is_perf_pid_map_name(dso__long_name(dso));
}

static u64 offset_in_file(struct map *map, u64 ip)
{
	u64 offset = dso__kernel(map__dso(map)) ? ip - map__start(map) : map__map_ip(map, ip);

	return lacks_file(map) || offset >> PPROF_OFFSET_BITS ? 0 : offset;
}

static u32 add_mapping(struct pprof *pprof, struct dso *dso, u64 offset)
{
	struct pprof_mapping mapping = { .is_kernel = dso__kernel(dso) != DSO_SPACE__USER };
	char build_id[SBUILD_ID_SIZE] = "";
	struct pprof_entry *entry;

	if (dso__has_build_id(dso))
		build_id__snprintf(dso__bid(dso), build_id, sizeof(build_id));
	mapping.build_id = pprof__string(pprof, build_id);
	/*
	 * The long name of a kernel DSO is just the path where its symbols were found, so avoid it.
	 */
	mapping.file = pprof__string(pprof, mapping.is_kernel ? dso__short_name(dso) :
								dso__long_name(dso));
	entry = pprof__add(pprof, &pprof->mappings, &mapping, sizeof(mapping));
	entry->values[0] = max(entry->values[0], offset);
	return entry->id;
}

/*
 * Splits @srcline, which is "FILE:LINE".  Sets *@line, and returns the index of FILE in the
 * profile's strings.  Returns 0 if the source line is unknown.
 */
static u32 split_srcline(struct pprof *pprof, const char *srcline, u32 *line)
{
	const char *colon = srcline ? strrchr(srcline, ':') : NULL;

	if (!colon || colon == srcline || strstarts(srcline, "??:"))
		return 0;
	*line = strtoul(colon + 1, NULL, 10);
	return pprof__add(pprof, &pprof->strings, srcline, colon - srcline)->id;
}

static u32 add_location(struct pprof *pprof, const struct callchain_cursor_node *node,
			const struct frame *frame)
{
	struct pprof_location location = { .offset = frame->offset, .caller = frame->caller };
	struct pprof_function function = {
		.name = pprof__string(pprof, frame->sym ? frame->sym->name : "[unknown]"),
		.file = split_srcline(pprof, frame->srcline, &location.line),
	};

	if (node->ms.map)
		location.mapping = add_mapping(pprof, map__dso(node->ms.map), frame->offset);
	location.function = pprof__add(pprof, &pprof->functions, &function, sizeof(function))->id;
	return pprof__add(pprof, &pprof->locations, &location, sizeof(location))->id;
}

static u32 find_location(struct pprof *pprof, const struct callchain_cursor_node *node, u32 caller)
{
	struct frame frame = { .caller = caller, .sym = node->ms.sym, .srcline = node->srcline };
	struct pprof_entry *entry;

	if (node->ms.map) {
		frame.dso = RC_CHK_ACCESS(map__dso(node->ms.map));
		frame.offset = offset_in_file(node->ms.map, node->ip);
	}
	entry = pprof__add(pprof, &pprof->frames, &frame, sizeof(frame));
	if (!entry->values[0])
		entry->values[0] = add_location(pprof, node, &frame);
	return entry->values[0];
}

/**
 * pprof__locations - find the locations of a callchain
 * @pprof: Gets those that are new.
 * @cursor: The callchain, in %ORDER_CALLER.
 * @locations: Gets their IDs, innermost first.  Must have room for @cursor->nr.
 *
 * Return: The number of locations.  A function shares one with those that are inlined in it.
 */
size_t pprof__locations(struct pprof *pprof, struct callchain_cursor *cursor, u32 *locations)
{
	const struct callchain_cursor_node *node, *outer = NULL;
	u32 *end = locations + cursor->nr, *first = end;

	callchain_cursor_commit(cursor);
	for (; (node = callchain_cursor_current(cursor)); callchain_cursor_advance(cursor)) {
		bool inlined = outer && outer->ip == node->ip && node->ms.sym &&
			       symbol__inlined(node->ms.sym);

		if (!inlined)
			*--first = 0;
		*first = find_location(pprof, node, *first);
		outer = node;
	}
	memmove(locations, first, (end - first) * sizeof(*first));
	return end - first;
}
