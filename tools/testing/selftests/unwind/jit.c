// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "jit.h"

/* How much of the table is in its first page */
#define TABLE_HEAD	37

static const __u8 code[] = {
	0x55,					/*  0: push %rbp */
	0x31, 0xed,				/*  1: xor %ebp,%ebp */
	0x48, 0x83, 0xec, 0x20,			/*  3: sub $32,%rsp */
	0xb8, SYS_getppid, 0, 0, 0,		/*  7: mov $SYS_getppid,%eax */
	0x0f, 0x05,				/* 12: syscall */
	0x48, 0x83, 0xc4, 0x20,			/* 14: add $32,%rsp */
	0x5d,					/* 18: pop %rbp */
	0x48, 0x8b, 0x04, 0x24,			/* 19: mov (%rsp),%rax */
	0xc3,					/* 23: ret */
};

#define AFTER_SYSCALL	14

static const struct sf_row rows[] = {
	SF_SP(0, 8), SF_SP(1, 16, -16), SF_SP(7, 48, -16), SF_SP(18, 16, -16), SF_SP(19, 8),
};

int jit_map_func(void *func)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
	int prot = PROT_READ | PROT_WRITE;

	/* MAP_FIXED would end a registration, and hide that the test had not. */
	if (mprotect(func, PAGE, prot) &&
	    mmap(func, PAGE, prot, flags, -1, 0) != func)
		return -errno;
	memcpy(func, code, sizeof(code));
	return mprotect(func, PAGE, PROT_READ | PROT_EXEC) ? -errno : 0;
}

void jit_write_table(struct jit *jit, const struct sf_format *format)
{
	struct sf_func funcs[JIT_FUNCS];
	int i;

	for (i = 0; i < JIT_FUNCS; i++) {
		funcs[i] = (struct sf_func) {
			.start = jit_func(jit, i) - jit->table,
			.size = sizeof(code),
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

__frame void jit_call(void *func, struct truth *truth)
{
	void *(*return_address)(void) = func;

	truth_take(truth, 1);
	truth->ips[0] = func + AFTER_SYSCALL;
	truth->ips[1] = return_address();
}

int add_table(const void *table, size_t table_size, const void *text, size_t text_size)
{
	return prctl(PR_ADD_SFRAME, table, table + table_size, text, text + text_size) ? -errno : 0;
}

int remove_table(const void *table)
{
	return prctl(PR_REMOVE_SFRAME, table, 0L, 0L, 0L) ? -errno : 0;
}
