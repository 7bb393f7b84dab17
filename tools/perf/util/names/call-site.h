/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_NAMES_CALL_SITE_H
#define __PERF_NAMES_CALL_SITE_H

#include <stdbool.h>
#include <linux/types.h>

#include "map_symbol.h"

struct callchain_cursor;
struct callchain_cursor_node;
struct inline_node;
struct thread;

/**
 * struct call_site - a deferred user frame that is being added to a cursor
 * @ip: The address at which the frame's symbol is looked up.
 * @ms: The map and the symbol at @ip.
 * @inlines: The functions and source lines at the call, in the cursor's order, or NULL.
 * @node: The link in the cursor that will point to the frame's own node.
 */
struct call_site {
	u64				ip;
	struct map_symbol		ms;
	struct inline_node		*inlines;
	struct callchain_cursor_node	**node;
};

/* Whether the output has source lines, even if callchains are not sorted by them. */
extern bool call_site__show_lines;

bool call_site__needs_lines(void);
void call_site__forget(void);
struct inline_node *map__find_inlines(struct map *map, struct symbol *sym, u64 offset);
int call_site__begin(struct call_site *site, struct thread *thread, u64 ip, u64 callee,
		     struct callchain_cursor *cursor);
int call_site__end(struct call_site *site, struct callchain_cursor *cursor, int err);

#endif /* __PERF_NAMES_CALL_SITE_H */
