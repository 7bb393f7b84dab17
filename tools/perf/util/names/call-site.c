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
#include "hashmap.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "srcline.h"
#include "symbol.h"
#include "thread.h"

#define MEMO_BITS	14

/**
 * struct memo - what has been found out about an offset in a DSO
 * @dso: NULL if the slot is free.
 * @offset: Where in it.
 * @inlines: The source lines there, or NULL if nobody has asked.
 * @code_read: @is_sigreturn is set.
 * @is_sigreturn: The code there returns from a signal handler.
 */
struct memo {
	const struct dso	*dso;
	u64			offset;
	struct inline_node	*inlines;
	bool			code_read;
	bool			is_sigreturn;
};

/* Like a DSO's tree of inline nodes, these are for the one thread that resolves callchains. */
static struct memo memos[1 << MEMO_BITS];
static bool has_memos;

bool call_site__show_lines;

static struct memo *map__memo(struct map *map, u64 offset)
{
	const struct dso *dso = RC_CHK_ACCESS(map__dso(map));
	struct memo *memo = &memos[hash_bits((uintptr_t)dso + offset, MEMO_BITS)];

	if (memo->dso != dso || memo->offset != offset) {
		*memo = (struct memo) { .dso = dso, .offset = offset };
		has_memos = true;
	}
	return memo;
}

/* Call it when a DSO is deleted, since the next one may get its address. */
void call_site__forget(void)
{
	if (has_memos)
		memset(memos, 0, sizeof(memos));
	has_memos = false;
}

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

static bool has_sigreturn_code(struct thread *thread, u64 ip)
{
	if (is_arch(thread, "arm64"))
		return has_code(thread, ip, "\x68\x11\x80\xd2\x01\0\0\xd4");
	if (is_arch(thread, "s390"))
		return has_code(thread, ip, "\x0a\xad") || has_code(thread, ip, "\x0a\x77");
	return has_code(thread, ip, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
	       has_code(thread, ip, "\xb8\x0f\0\0\0\x0f\x05");
}

/* @near is a map that may well have @ip. */
static bool is_sigreturn(struct thread *thread, struct map *near, u64 ip)
{
	bool is_near = map__start(near) <= ip && ip < map__end(near);
	struct map *map = is_near ? near : maps__find(thread__maps(thread), ip);
	struct memo *memo;

	if (!map)
		return false;
	memo = map__memo(map, map__map_ip(map, ip));
	if (!memo->code_read) {
		memo->is_sigreturn = has_sigreturn_code(thread, ip);
		memo->code_read = true;
	}
	if (!is_near)
		map__put(map);
	return memo->is_sigreturn;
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
	return !has_sigreturn_code(thread, callee) && follows_call(thread, ip) ? ip - 1 : ip;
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

static struct inline_node *inlines_at(struct map_symbol *ms, u64 offset)
{
	struct memo *memo = map__memo(ms->map, offset);

	if (!memo->inlines)
		memo->inlines = map__find_inlines(ms->map, ms->sym, offset);
	return memo->inlines;
}

/* Sets @site->ms for @site->ip.  Returns whether that is in a function, after its start. */
static bool find_function(struct call_site *site, struct thread *thread)
{
	struct map_symbol *ms = &site->ms;
	u64 addr;

	map__put(ms->map);
	*ms = (struct map_symbol) { .maps = thread__maps(thread) };
	ms->map = maps__find(ms->maps, site->ip);
	if (!ms->map)
		return false;
	addr = map__map_ip(ms->map, site->ip);
	ms->sym = map__find_symbol(ms->map, addr);
	return ms->sym && addr != ms->sym->start;
}

/* NULL if there is no debug information.  @callee is 0 unless @site is at a return address. */
static struct inline_node *find_inlines(struct call_site *site, struct thread *thread, u64 callee)
{
	u64 offset = map__dso_map_ip(site->ms.map, site->ip);
	struct inline_node *node = inlines_at(&site->ms, offset - !!callee);

	/* Only a file that has debug information is worth the search for a signal frame. */
	if (callee && node && !list_empty(&node->val) && is_sigreturn(thread, site->ms.map, callee))
		node = inlines_at(&site->ms, offset);
	return node && !list_empty(&node->val) ? node : NULL;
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
	bool wanted = symbol_conf.inline_name || call_site__needs_lines();
	bool first = callee >= PERF_CONTEXT_MAX, within;
	int err = 0;

	*site = (struct call_site) { .ip = ip };
	within = (wanted || !first) && find_function(site, thread);
	if (!first && (!within || ip == map__start(site->ms.map)))
		site->ip = name_by(thread, ip, callee);
	if (!wanted)
		return 0;

	if (site->ip != ip)
		find_function(site, thread);
	if (first || !within || site->ip != ip)
		callee = 0;
	if (site->ms.sym)
		site->inlines = find_inlines(site, thread, callee);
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
