// SPDX-License-Identifier: GPL-2.0
/*
 * A call that never returns can be the last instruction of its function.  Its return
 * address is then in the next function or in none, and must not name the frame.
 * Likewise any return address may be on the next line, or past an inlined function.
 */
#include <string.h>

#include "addr_location.h"
#include "call-site.h"
#include "callchain.h"
#include "dso.h"
#include "env.h"
#include "event.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "srcline.h"
#include "symbol.h"
#include "thread.h"

bool call_site__show_lines;

bool call_site__needs_lines(void)
{
	return call_site__show_lines || callchain_param.key != CCKEY_FUNCTION;
}

/* Whether the function at @ip is not that of the byte before, and that has one. */
static bool is_past_function(struct thread *thread, u64 ip)
{
	struct map *map = maps__find(thread__maps(thread), ip - 1);
	struct symbol *sym;
	bool past = false;

	if (map) {
		sym = map__find_symbol(map, map__map_ip(map, ip));
		past = (!sym || sym->start == map__map_ip(map, ip)) &&
		       map__find_symbol(map, map__map_ip(map, ip - 1));
	}
	map__put(map);
	return past;
}

/* Whether the string @code is at @ip. */
#define has_code(thread, ip, code)	__has_code(thread, ip, code, sizeof(code) - 1)

static bool __has_code(struct thread *thread, u64 ip, const char *code, size_t size)
{
	u8 found[16];

	return thread__memcpy(thread, maps__machine(thread__maps(thread)), found, ip, size, NULL) ==
	       (int)size && !memcmp(found, code, size);
}

static bool is_arch(struct thread *thread, const char *name)
{
	return !strcmp(perf_env__arch(maps__machine(thread__maps(thread))->env), name);
}

static bool is_sigreturn(struct thread *thread, u64 ip)
{
	if (is_arch(thread, "arm64"))
		return has_code(thread, ip, "\x68\x11\x80\xd2\x01\0\0\xd4");
	if (is_arch(thread, "s390"))
		return has_code(thread, ip, "\x0a\xad") || has_code(thread, ip, "\x0a\x77");
	return has_code(thread, ip, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
	       has_code(thread, ip, "\xb8\x0f\0\0\0\x0f\x05");
}

static bool follows_call(struct thread *thread, u64 ip)
{
	/* The last byte of bl, or the last two of blr */
	if (is_arch(thread, "arm64"))
		return has_code(thread, ip - 1, "\x94") || has_code(thread, ip - 1, "\x95") ||
		       has_code(thread, ip - 1, "\x96") || has_code(thread, ip - 1, "\x97") ||
		       has_code(thread, ip - 2, "\x3f\xd6");
	if (is_arch(thread, "s390"))
		return has_code(thread, ip - 6, "\xc0\xe5") || has_code(thread, ip - 2, "\x0d");
	return has_code(thread, ip - 5, "\xe8") || has_code(thread, ip - 6, "\xff\x15") ||
	       has_code(thread, ip - 2, "\xff") || has_code(thread, ip - 3, "\xff");
}

/* The address by which to name the user frame at @ip, whose callee is at @callee. */
static u64 name_by(struct thread *thread, u64 ip, u64 callee)
{
	if (!is_past_function(thread, ip))
		return ip;

	/* A signal can interrupt a function at its first instruction. */
	return !is_sigreturn(thread, callee) && follows_call(thread, ip) ? ip - 1 : ip;
}

/* The source lines at @offset.  They belong to the dso. */
struct inline_node *map__find_inlines(struct map *map, struct symbol *sym, u64 offset)
{
	u64 addr = map__rip_2objdump(map, offset);
	struct dso *dso = map__dso(map);
	struct inline_node *node;

	node = inlines__tree_find(dso__inlined_nodes(dso), addr);
	if (node)
		return node;
	node = dso__parse_addr_inlines(dso, addr, sym);
	if (node)
		inlines__tree_insert(dso__inlined_nodes(dso), node);
	return node;
}

/* Sets the rest of @site, if there is debug information.  @callee is 0 for the first frame. */
static void find_inlines(struct call_site *site, struct thread *thread, u64 callee)
{
	struct map *map = maps__find(thread__maps(thread), site->ip);
	u64 addr = map ? map__map_ip(map, site->ip) : 0;
	struct symbol *sym = map ? map__find_symbol(map, addr) : NULL;
	struct inline_node *node = NULL;

	if (sym) {
		u64 offset = map__dso_map_ip(map, site->ip);
		bool is_return = callee && addr != sym->start;

		node = map__find_inlines(map, sym, offset - is_return);
		/* Only a file that has debug information is worth the search for a signal frame. */
		if (is_return && node && !list_empty(&node->val) && is_sigreturn(thread, callee))
			node = map__find_inlines(map, sym, offset);
	}
	if (!node || list_empty(&node->val)) {
		map__put(map);
		return;
	}

	site->inlines = node;
	site->ms = (struct map_symbol) { .maps = thread__maps(thread), .map = map, .sym = sym };
}

/* The list is in the cursor's order, and has the function itself at its outer end. */
static struct inline_list *own_entry(const struct call_site *site)
{
	if (callchain_param.order == ORDER_CALLEE)
		return list_last_entry(&site->inlines->val, struct inline_list, list);
	return list_first_entry(&site->inlines->val, struct inline_list, list);
}

static int append_inlined(struct call_site *site, struct callchain_cursor *cursor)
{
	struct map_symbol ms = site->ms;
	struct inline_list *entry;
	int err = 0;

	list_for_each_entry(entry, &site->inlines->val, list) {
		ms.sym = entry->symbol;
		if (!err && symbol_conf.inline_name && entry != own_entry(site))
			err = callchain_cursor_append(cursor, site->ip, &ms, /*branch=*/false, NULL,
						      0, 0, 0, entry->srcline);
	}
	return err;
}

/**
 * call_site__begin - prepare to add a frame, at site->ip
 * @site: Set here.  Pass it to call_site__end() afterwards, even if this fails.
 * @thread: Whose frame it is.
 * @ip: Its address in the callchain.
 * @callee: The entry before that, which for the first frame is a context marker.
 * @cursor: Gets the inlined functions that go before the frame.
 *
 * Return: 0 or a negative error.
 */
int call_site__begin(struct call_site *site, struct thread *thread, u64 ip, u64 callee,
		     struct callchain_cursor *cursor)
{
	bool first = callee >= PERF_CONTEXT_MAX;
	int err = 0;

	*site = (struct call_site) { .ip = first ? ip : name_by(thread, ip, callee) };
	if (!symbol_conf.inline_name && !call_site__needs_lines())
		return 0;

	find_inlines(site, thread, first || site->ip != ip ? 0 : callee);
	if (site->inlines && callchain_param.order == ORDER_CALLEE)
		err = append_inlined(site, cursor);
	site->node = cursor->last;
	return err;
}

/* Call once the frame has been added, with the result of that.  Returns the same kind. */
int call_site__end(struct call_site *site, struct callchain_cursor *cursor, int err)
{
	if (!err && site->inlines) {
		/* By itself it would have the innermost function's line, after the call. */
		if (*site->node && cursor->last == &(*site->node)->next && own_entry(site)->srcline)
			(*site->node)->srcline = own_entry(site)->srcline;
		if (callchain_param.order != ORDER_CALLEE)
			err = append_inlined(site, cursor);
	}
	map__put(site->ms.map);
	return err;
}
