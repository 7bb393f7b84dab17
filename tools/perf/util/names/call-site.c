// SPDX-License-Identifier: GPL-2.0
/*
 * Name the frames of a deferred user stack by their call instructions.
 *
 * A stack holds return addresses, which point just past the calls.  A call that never returns
 * can be the last instruction of its function, so that its return address lies in the next
 * function or in none.  Any return address may also belong to the next source line, or lie past
 * the end of an inlined function.  So names are looked up one byte earlier, unless the frame
 * was interrupted by a signal rather than making a call.
 */
#include <string.h>

#include "accessors.h"
#include "addr_location.h"
#include "callchain.h"
#include "dso.h"
#include "env.h"
#include "event.h"
#include "hashmap.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "names/call-site.h"
#include "srcline.h"
#include "symbol.h"
#include "thread.h"

#define CACHE_BITS	14

/**
 * struct cache_entry - the results of lookups at one offset in a DSO
 * @dso: The DSO, or NULL if the entry is free.
 * @offset: The offset in @dso.
 * @inlines: The functions and source lines at @offset, or NULL if not yet looked up.
 * @code_read: Whether @is_sigreturn is valid.
 * @is_sigreturn: Whether the code at @offset returns from a signal handler.
 */
struct cache_entry {
	const struct dso	*dso;
	u64			offset;
	struct inline_node	*inlines;
	bool			code_read;
	bool			is_sigreturn;
};

/*
 * A direct-mapped cache.  It has no lock: like a DSO's tree of inline nodes, it is used only by
 * the one thread that resolves callchains.
 */
static struct cache_entry cache[1 << CACHE_BITS];
static bool cache_in_use;

bool call_site__show_lines;

static struct cache_entry *map__cache_entry(struct map *map, u64 offset)
{
	const struct dso *dso = RC_CHK_ACCESS(map__dso(map));
	struct cache_entry *entry = &cache[hash_bits((uintptr_t)dso + offset, CACHE_BITS)];

	if (entry->dso != dso || entry->offset != offset) {
		*entry = (struct cache_entry) { .dso = dso, .offset = offset };
		cache_in_use = true;
	}
	return entry;
}

/* Empty the cache.  Call this when a DSO is deleted, since a new DSO may reuse its address. */
void call_site__forget(void)
{
	if (cache_in_use)
		memset(cache, 0, sizeof(cache));
	cache_in_use = false;
}

/* Whether source lines are shown, or are needed to compare callchains. */
bool call_site__needs_lines(void)
{
	return call_site__show_lines || callchain_param.key != CCKEY_FUNCTION;
}

/* Whether the byte before @ip is in a function, and @ip is past the end of that function. */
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

/* Whether the bytes at @ip in the thread's code equal the string literal @code. */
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

/* Whether @ip is a signal return trampoline.  @near is a map to try before searching all maps. */
static bool is_sigreturn(struct thread *thread, struct map *near, u64 ip)
{
	bool is_near = map__start(near) <= ip && ip < map__end(near);
	struct map *map = is_near ? near : maps__find(thread__maps(thread), ip);
	struct cache_entry *entry;

	if (!map)
		return false;
	entry = map__cache_entry(map, map__map_ip(map, ip));
	if (!entry->code_read) {
		entry->is_sigreturn = has_sigreturn_code(thread, ip);
		entry->code_read = true;
	}
	if (!is_near)
		map__put(map);
	return entry->is_sigreturn;
}

static bool follows_call(struct thread *thread, u64 ip)
{
	/* Match the last byte of a bl, or the last two bytes of a blr. */
	if (is_arch(thread, "arm64"))
		return has_code(thread, ip - 1, "\x94") || has_code(thread, ip - 1, "\x95") ||
		       has_code(thread, ip - 1, "\x96") || has_code(thread, ip - 1, "\x97") ||
		       has_code(thread, ip - 2, "\x3f\xd6");
	if (is_arch(thread, "s390"))
		return has_code(thread, ip - 6, "\xc0\xe5") || has_code(thread, ip - 2, "\x0d");
	return has_code(thread, ip - 5, "\xe8") || has_code(thread, ip - 6, "\xff\x15") ||
	       has_code(thread, ip - 2, "\xff") || has_code(thread, ip - 3, "\xff");
}

/*
 * Return the address at which to look up the symbol of the user frame at @ip.  @callee is the
 * address of the next frame inwards.
 */
static u64 lookup_address(struct thread *thread, u64 ip, u64 callee)
{
	if (!is_past_function(thread, ip))
		return ip;

	/* If a signal interrupted a function at its first instruction, @ip is already right. */
	return !has_sigreturn_code(thread, callee) && follows_call(thread, ip) ? ip - 1 : ip;
}

/* Return the functions and source lines at @offset in @map, or NULL.  The DSO owns them. */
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
	struct cache_entry *entry = map__cache_entry(ms->map, offset);

	if (!entry->inlines)
		entry->inlines = map__find_inlines(ms->map, ms->sym, offset);
	return entry->inlines;
}

/*
 * Look up the map and symbol of @site->ip.  Returns whether the address lies in a function,
 * past its first byte.
 */
static bool find_function(struct call_site *site, struct thread *thread)
{
	struct map_symbol *ms = &site->ms;
	u64 addr;

	map__put(ms->map);
	*ms = thread__empty_frame(thread);
	ms->map = maps__find(thread__maps(thread), site->ip);
	if (!ms->map)
		return false;
	addr = map__map_ip(ms->map, site->ip);
	ms->sym = map__find_symbol(ms->map, addr);
	return ms->sym && addr != ms->sym->start;
}

/*
 * Return the functions and source lines of @site, or NULL if there is no debug information.  If
 * @site is at a return address, @callee is the next frame inwards; otherwise it is 0.
 */
static struct inline_node *find_inlines(struct call_site *site, struct thread *thread, u64 callee)
{
	u64 offset = map__dso_map_ip(site->ms.map, site->ip);
	struct inline_node *node = inlines_at(&site->ms, offset - !!callee);

	/*
	 * If @callee is a signal return trampoline, a signal interrupted this frame, and its
	 * address needs no step back.  That check reads code, so skip it if there are no lines.
	 */
	if (callee && node && !list_empty(&node->val) && is_sigreturn(thread, site->ms.map, callee))
		node = inlines_at(&site->ms, offset);
	return node && !list_empty(&node->val) ? node : NULL;
}

/*
 * Return the entry of the real function, as opposed to those inlined into it.  That is the
 * outermost entry of the list, which is in the cursor's order.
 */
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
 * call_site__begin - prepare to add a user frame to a cursor
 * @site: Initialized here.  The caller then adds the frame with the address @site->ip, and
 *	must call call_site__end() even if this function fails.
 * @thread: The thread that the frame belongs to.
 * @ip: The frame's entry in the callchain.
 * @callee: The preceding entry in the callchain.  For the first frame, that is a context
 *	marker.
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
		site->ip = lookup_address(thread, ip, callee);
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

/**
 * call_site__end - finish adding a user frame, and release @site
 * @site: As call_site__begin() left it.
 * @cursor: Gets the inlined functions that go after the frame.
 * @err: The result of adding the frame.
 *
 * Return: @err if that is not 0, and otherwise 0 or a negative error.
 */
int call_site__end(struct call_site *site, struct callchain_cursor *cursor, int err)
{
	if (!err && site->inlines) {
		/*
		 * The frame was given the line of the innermost inlined function at the return
		 * address.  Replace that with the real function's own line at the call.
		 */
		if (*site->node && cursor->last == &(*site->node)->next && own_entry(site)->srcline)
			(*site->node)->srcline = own_entry(site)->srcline;
		if (callchain_param.order != ORDER_CALLEE)
			err = append_inlined(site, cursor);
	}
	map__put(site->ms.map);
	return err;
}
