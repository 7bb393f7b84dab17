/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The description of generated code, in which a position can have several frames because of
 * inlining.  It consists of words:
 *
 *	u64 sizes;	 16 bits each, lowest first: bytes of text, scopes, rows, and the runtime
 *	u64 text[];	 for each function its name, a NUL, its file and a NUL; lowest byte first
 *	u64 scopes[];	 16 bits for the index of the caller's scope, which comes earlier, 16 for
 *			 the offset of the function in the text, and 32 for the line
 *	u64 rows[];	 the position in the low half, and the index of a scope in the high half
 */
#ifndef __PERF_INTERP_SCOPES_H
#define __PERF_INTERP_SCOPES_H

#include "runtimes.h"

/* As a scope's caller, this marks the outermost scope.  In a row, it marks unknown code. */
#define INTERP_NO_SCOPE		0xffff

static inline u64 interp_scopes__sizes(u64 text, u64 scopes, u64 rows, u64 runtime)
{
	return text | scopes << 16 | rows << 32 | runtime << 48;
}

static inline u64 interp_scope(u64 parent, u64 function, u64 line)
{
	return parent | function << 16 | line << 32;
}

struct interp_scopes;

struct interp_scopes *interp_scopes__read(const u64 *words, size_t nr_words, size_t *bytes);
size_t interp_scopes__addresses(const struct interp_scopes *scopes, s32 position, u64 *ips,
				size_t room);

#endif /* __PERF_INTERP_SCOPES_H */
