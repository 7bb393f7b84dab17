// SPDX-License-Identifier: GPL-2.0
/*
 * A JIT compiler in miniature, for x86-64.  It emits one function and its SFrame
 * table, so that profiles lead through the generated code to main():
 *
 *	perf record --call-graph sframe ./jit
 *	perf script
 *
 * See Documentation/userspace-api/sframe-registration.rst.
 */
#include <err.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CODE_SIZE	4096

/* SFrame version 3, for a single function.  Nothing in a table is padded. */
#pragma pack(push, 1)
struct row {
	uint8_t start;		/* the row applies from this offset in the function on */
	uint8_t info;
	int8_t cfa;		/* the caller's rsp is rsp + cfa */
	int8_t fp;		/* the caller's rbp is at CFA + fp */
};

struct table {
	/* The header */
	uint16_t magic;
	uint8_t version, flags, abi;
	int8_t fixed_fp, fixed_ra;
	uint8_t aux_len;
	uint32_t nr_fdes, nr_fres, fre_len, fde_offset, fre_offset;
	/* The FDE index: one entry for each function, in address order */
	int64_t start;
	uint32_t size, offset;
	/* The FRE area: each function's attributes, then its rows */
	uint16_t nr_rows;
	uint8_t info, info2, repeat;
	uint8_t rows[8 * sizeof(struct row)];
};

#pragma pack(pop)

#define HEADER_SIZE	offsetof(struct table, start)
#define FRE_AREA	offsetof(struct table, nr_rows)

static unsigned char *code;
static struct table table;

static void emit(const void *bytes, size_t len)
{
	memcpy(code + table.size, bytes, len);
	table.size += len;
}

#define EMIT(bytes) emit(bytes, sizeof(bytes) - 1)

/*
 * Adds a row that describes the frame from the next instruction on.  @cfa is the distance from
 * rsp to the caller's rsp.  @fp is where rbp is saved, or 0 if rbp still has the caller's
 * value.
 */
static void emit_row(int cfa, int fp)
{
	/* Bit 0 says that the CFA is based on rsp.  Bits 1-4 count the one-byte offsets. */
	struct row row = { table.size, 1 | (fp ? 2 : 1) << 1, cfa, fp };
	size_t len = fp ? sizeof(row) : offsetof(struct row, fp);

	memcpy((char *)&table + FRE_AREA + table.fre_len, &row, len);
	table.fre_len += len;
	table.nr_rows++;
	table.nr_fres++;
}

/* Emits "void repeat(void (*callback)(void))", which uses rbp as its loop counter. */
static void compile_repeat(uint32_t times)
{
	table = (struct table) {
		.magic = 0xdee2,
		.version = 3,
		.flags = 0x1 | 0x4,	/* FDEs are sorted; .start is relative to itself */
		.abi = 3,		/* x86-64 */
		.fixed_ra = -8,		/* the return address is always at CFA - 8 */
		.nr_fdes = 1,
		.fre_offset = FRE_AREA - HEADER_SIZE,
		.fre_len = offsetof(struct table, rows) - FRE_AREA,
		.start = (intptr_t)code - (intptr_t)&table.start,
	};

	emit_row(8, 0);
	EMIT("\x55");			/*	push %rbp */
	emit_row(16, -16);
	EMIT("\x57");			/*	push %rdi */
	emit_row(24, -16);
	EMIT("\x50");			/*	push %rax, to align the stack */
	emit_row(32, -16);
	EMIT("\xbd");			/*	mov $times, %ebp */
	emit(&times, sizeof(times));
	EMIT("\xff\x54\x24\x08");	/* 1:	call *8(%rsp) */
	EMIT("\xff\xcd");		/*	dec %ebp */
	EMIT("\x75\xf8");		/*	jnz 1b */
	EMIT("\x48\x83\xc4\x10");	/*	add $16, %rsp */
	emit_row(16, -16);
	EMIT("\x5d");			/*	pop %rbp */
	emit_row(8, 0);
	EMIT("\xc3");			/*	ret */
}

/* An SFrame table has no function names.  perf reads those from /tmp/perf-PID.map. */
static void publish_name(const char *name)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0 || dprintf(fd, "%lx %x %s\n", (unsigned long)code, table.size, name) < 0)
		err(1, "%s", path);
	close(fd);
}

static void work(void)
{
	for (int i = 0; i < 1000000; i++)
		asm volatile("");
}

int main(void)
{
	void (*repeat)(void (*callback)(void));
	int registered;

	code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		err(1, "mmap");
	compile_repeat(500);
	if (mprotect(code, CODE_SIZE, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	publish_name("jit_repeat");

	/* Register the table before the code first runs.  A failure costs only stack traces. */
	registered = !prctl(PR_ADD_SFRAME, &table, &table + 1, code, code + table.size);
	if (!registered)
		warn("PR_ADD_SFRAME");

	repeat = (void *)code;
	repeat(work);

	/*
	 * Remove the table after the code's last run, and before the memory of the code or of
	 * the table is reused.
	 */
	if (registered && prctl(PR_REMOVE_SFRAME, &table, 0UL, 0UL, 0UL))
		err(1, "PR_REMOVE_SFRAME");
	return 0;
}
