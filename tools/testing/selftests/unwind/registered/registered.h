/* SPDX-License-Identifier: GPL-2.0 */
/* Wrappers for PR_ADD_SFRAME and PR_REMOVE_SFRAME.  Each returns 0 or a negative errno. */
#ifndef SELFTESTS_UNWIND_REGISTERED_H
#define SELFTESTS_UNWIND_REGISTERED_H

#include <errno.h>
#include <sys/prctl.h>

#include "../jit.h"

static inline int add_table(const void *table, size_t table_size, const void *text,
			    size_t text_size)
{
	return prctl(PR_ADD_SFRAME, table, table + table_size, text, text + text_size) ? -errno : 0;
}

static inline int remove_table(const void *table)
{
	return prctl(PR_REMOVE_SFRAME, table, 0L, 0L, 0L) ? -errno : 0;
}

/* Registers the table of @jit for all of its text. */
static inline int jit_add(const struct jit *jit)
{
	return add_table(jit->table, jit->table_size, jit->text, JIT_TEXT_SIZE);
}

#endif /* SELFTESTS_UNWIND_REGISTERED_H */
