// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "jit.h"

/* How many bytes of the table are in the first of its two pages. */
#define TABLE_HEAD	37

static const struct sf_row rows[] = { SF_SP(0, 8), SF_SP(1, 16, -16), SF_SP(4, CODE_FRAME, -16) };

void copy_code(void *to, const char *slot)
{
	memcpy(to, slot, CODE_SLOT);
	__builtin___clear_cache(to, to + CODE_SLOT);
}

int jit_map_func(void *func)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
	int prot = PROT_READ | PROT_WRITE;

	/*
	 * Reuse the page if it is mapped.  Replacing it with MAP_FIXED would end any
	 * registration for it, and so hide a registration that the kernel has wrongly kept.
	 */
	if (mprotect(func, PAGE, prot) &&
	    mmap(func, PAGE, prot, flags, -1, 0) != func)
		return -errno;
	copy_code(func, jit_code);
	return mprotect(func, PAGE, PROT_READ | PROT_EXEC) ? -errno : 0;
}

void jit_write_table(struct jit *jit, const struct sf_format *format)
{
	struct sf_func funcs[JIT_FUNCS];
	int i;

	for (i = 0; i < JIT_FUNCS; i++) {
		funcs[i] = (struct sf_func) {
			.start = jit_func(jit, i) - jit->table,
			.size = CODE_SLOT,
			.rows = rows,
			.nr_rows = sizeof(rows) / sizeof(*rows),
		};
	}
	jit->table_size = sf_build(jit->table, PAGE, format, funcs, JIT_FUNCS);
}

int jit_init(struct jit *jit)
{
	static const struct sf_format format = { .version = 2 };
	int i, err;

	jit->text = mmap(NULL, JIT_TEXT_SIZE + 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);
	if (jit->text == MAP_FAILED ||
	    mprotect(jit_table_pages(jit), 2 * PAGE, PROT_READ | PROT_WRITE))
		return -errno;

	for (i = 0; i < JIT_FUNCS; i++) {
		err = jit_map_func(jit_func(jit, i));
		if (err)
			return err;
	}
	jit->table = jit_table_pages(jit) + PAGE - TABLE_HEAD;
	jit_write_table(jit, &format);
	return 0;
}

__frame void jit_call(void *func, struct expected_stack *expected)
{
	void *(*return_address)(void) = func;

	expect_callers(expected, 1);
	expected->ips[0] = func + jit_after_syscall;
	expected->ips[1] = return_address();
}
