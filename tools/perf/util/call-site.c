// SPDX-License-Identifier: GPL-2.0
/*
 * A call that never returns can be the last instruction of its function.  Its return
 * address is then in the next function or in none, and must not name the frame.
 */
#include <string.h>

#include "addr_location.h"
#include "call-site.h"
#include "dso.h"
#include "event.h"
#include "map.h"
#include "maps.h"
#include "symbol.h"
#include "thread.h"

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

/* Whether x86 has the string @code at @ip. */
#define has_code(thread, ip, code)	__has_code(thread, ip, code, sizeof(code) - 1)

static bool __has_code(struct thread *thread, u64 ip, const char *code, size_t size)
{
	u8 found[16];

	return thread__memcpy(thread, maps__machine(thread__maps(thread)), found, ip, size, NULL) ==
	       (int)size && !memcmp(found, code, size);
}

static bool is_sigreturn(struct thread *thread, u64 ip)
{
	return has_code(thread, ip, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
	       has_code(thread, ip, "\xb8\x0f\0\0\0\x0f\x05");
}

/* The address by which to name the user frame at @ip, whose callee is at @callee. */
u64 thread__call_site(struct thread *thread, u64 ip, u64 callee)
{
	if (!is_past_function(thread, ip))
		return ip;

	/* A signal can interrupt a function at its first instruction. */
	if (is_sigreturn(thread, callee))
		return ip;
	return has_code(thread, ip - 5, "\xe8") || has_code(thread, ip - 6, "\xff\x15") ||
	       has_code(thread, ip - 2, "\xff") || has_code(thread, ip - 3, "\xff") ? ip - 1 : ip;
}
