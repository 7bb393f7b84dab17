// SPDX-License-Identifier: GPL-2.0
/* PR_ADD_SFRAME and PR_REMOVE_SFRAME: their arguments, errors and limits. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "registered.h"

/* This is a kernel address even on s390x, where user space has all but the last page. */
#define KERNEL_ADDRESS	((void *)-2048)
#define MAX_RANGES	262144

FIXTURE(args) {
	struct jit	jit;
};

FIXTURE_SETUP(args)
{
	ASSERT_EQ(0, jit_init(&self->jit));
}

FIXTURE_TEARDOWN(args) {}

TEST_F(args, numbers)
{
	struct jit *jit = &self->jit;

	EXPECT_EQ(0, prctl(0x53465241, jit->table, jit->table + jit->table_size,
			   jit->text, jit->text + 1));
	EXPECT_EQ(0, prctl(0x53465252, jit->table, 0L, 0L, 0L));
}

TEST_F(args, probe)
{
	EXPECT_EQ(-ENOENT, remove_table(NULL));
	ASSERT_EQ(0, jit_add(&self->jit));
	EXPECT_EQ(-ENOENT, remove_table(NULL));
}

TEST_F(args, bad_ranges)
{
	void *table = self->jit.table, *text = self->jit.text;
	size_t size = self->jit.table_size;

	EXPECT_EQ(-EINVAL, add_table(table, 0, text, PAGE));
	EXPECT_EQ(-EINVAL, add_table(table, -1, text, PAGE));
	EXPECT_EQ(-EINVAL, add_table(table, KERNEL_ADDRESS - table, text, PAGE));
	EXPECT_EQ(-EINVAL, add_table(KERNEL_ADDRESS, size, text, PAGE));

	EXPECT_EQ(-EINVAL, add_table(table, size, text, 0));
	EXPECT_EQ(-EINVAL, add_table(table, size, text + PAGE, -PAGE));
	EXPECT_EQ(-EINVAL, add_table(table, size, text, KERNEL_ADDRESS - text));
	EXPECT_EQ(-EINVAL, add_table(table, size, KERNEL_ADDRESS, 1024));

	EXPECT_EQ(-ENOENT, remove_table(table));
}

TEST_F(args, bad_header)
{
	static const struct {
		int	field;
		__u8	value;
	} cases[] = {
		{ SF_MAGIC, 0 },
		{ SF_VERSION, 0 },
		{ SF_VERSION, 4 },
		{ SF_FLAGS, 0 },	/* not sorted */
		{ SF_ABI, 1 },		/* big-endian arm64 */
		{ SF_NR_FDES, 200 },
	};
	struct jit *jit = &self->jit;
	__u8 saved;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		saved = jit->table[cases[i].field];
		jit->table[cases[i].field] = cases[i].value;
		EXPECT_EQ(-EINVAL, jit_add(jit))
			TH_LOG("case %d", i);
		jit->table[cases[i].field] = saved;
	}
	EXPECT_EQ(0, jit_add(jit));

	memset(jit->table, 0, jit->table_size);
	EXPECT_EQ(-EINVAL, jit_add(jit));
}

TEST_F(args, every_truncation)
{
	struct jit *jit = &self->jit;
	size_t size;

	for (size = 0; size < jit->table_size; size++)
		ASSERT_EQ(-EINVAL, add_table(jit->table, size, jit->text, PAGE));
	EXPECT_EQ(0, add_table(jit->table, size, jit->text, PAGE));
}

TEST_F(args, unreadable_header)
{
	struct jit *jit = &self->jit;

	EXPECT_EQ(-EFAULT, add_table(NULL, PAGE, jit->text, PAGE));
	ASSERT_EQ(0, mprotect(jit_table_pages(jit), PAGE, PROT_NONE));
	EXPECT_EQ(-EFAULT, jit_add(jit));
}

TEST_F(args, table_not_all_mapped)
{
	ASSERT_EQ(0, munmap(jit_table_pages(&self->jit) + PAGE, PAGE));
	EXPECT_EQ(-EFAULT, jit_add(&self->jit));
}

TEST_F(args, text_not_all_mapped)
{
	struct jit *jit = &self->jit;
	int i;

	for (i = 0; i < JIT_FUNCS; i++) {
		ASSERT_EQ(0, munmap(jit_func(jit, i), PAGE));
		EXPECT_EQ(-EFAULT, jit_add(jit))
			TH_LOG("without page %d", i);
		ASSERT_EQ(0, jit_map_func(jit_func(jit, i)));
	}
	EXPECT_EQ(0, jit_add(jit));
}

TEST_F(args, overlap)
{
	__u8 *table = self->jit.table, *text = self->jit.text + 100;
	size_t size = self->jit.table_size;
	struct jit other;

	ASSERT_EQ(0, jit_init(&other));
	ASSERT_EQ(0, add_table(table, size, text, 10));

	EXPECT_EQ(-EEXIST, add_table(table, size, text - 5, 6));
	EXPECT_EQ(-EEXIST, add_table(table, size, text + 9, 6));
	EXPECT_EQ(-EEXIST, add_table(table, size, text, 9));
	EXPECT_EQ(-EEXIST, add_table(table, size, text - 1, 12));
	EXPECT_EQ(-EEXIST, add_table(table, size + 1, text, 10));
	EXPECT_EQ(-EEXIST, add_table(other.table, size, text, 10));

	/* Ends are exclusive. */
	EXPECT_EQ(0, add_table(other.table, size, text - 5, 5));
	EXPECT_EQ(0, add_table(other.table, size, text + 10, 5));
}

TEST_F(args, adding_again_does_nothing)
{
	ASSERT_EQ(0, jit_add(&self->jit));
	EXPECT_EQ(0, jit_add(&self->jit));
	EXPECT_EQ(0, remove_table(self->jit.table));
	EXPECT_EQ(-ENOENT, remove_table(self->jit.table));
}

TEST_F(args, remove)
{
	struct jit *jit = &self->jit;
	long unused[3];
	int i;

	ASSERT_EQ(0, jit_add(jit));
	EXPECT_EQ(-ENOENT, remove_table(jit->table - 1));
	EXPECT_EQ(-ENOENT, remove_table(jit->table + 1));
	EXPECT_EQ(-ENOENT, remove_table(jit->text));
	EXPECT_EQ(-ENOENT, remove_table(KERNEL_ADDRESS));

	for (i = 0; i < ARRAY_SIZE(unused); i++) {
		memset(unused, 0, sizeof(unused));
		unused[i] = 1L << 32;
		EXPECT_EQ(-1, prctl(PR_REMOVE_SFRAME, jit->table, unused[0], unused[1], unused[2]));
		EXPECT_EQ(EINVAL, errno);
	}
	EXPECT_EQ(0, remove_table(jit->table));
}

#ifdef __x86_64__
#define IA32_NR_PRCTL	172

/* This is how a 32-bit task enters the kernel. */
static int compat_prctl(int option)
{
	int ret = IA32_NR_PRCTL;

	asm volatile("int $0x80"
		     : "+a" (ret)
		     : "b" (option), "c" (0), "d" (0), "S" (0), "D" (0)
		     : "r8", "r9", "r10", "r11", "memory");
	return ret;
}

TEST(compat_caller)
{
	EXPECT_EQ(-EOPNOTSUPP, compat_prctl(PR_ADD_SFRAME));
	EXPECT_EQ(-EOPNOTSUPP, compat_prctl(PR_REMOVE_SFRAME));
}
#endif

/* Room for one range more than the limit, at one byte each. */
static __u8 many_texts[MAX_RANGES + 1];

static int add_byte(const struct jit *jit, int index)
{
	return add_table(jit->table, jit->table_size, many_texts + index, 1);
}

TEST_F_TIMEOUT(args, cap, 280)
{
	struct jit *jit = &self->jit, last;
	int i;

	ASSERT_EQ(0, jit_init(&last));
	for (i = 0; i < MAX_RANGES - 1; i++)
		ASSERT_EQ(0, add_byte(jit, i));
	ASSERT_EQ(0, jit_add(&last));

	EXPECT_EQ(-ENOSPC, add_byte(jit, i));
	EXPECT_EQ(0, jit_add(&last));

	/*
	 * Unmapping the middle of a range splits it in two.  That munmap() must work even when
	 * the process is at its limit of ranges.
	 */
	EXPECT_EQ(0, munmap(jit_func(&last, 1), PAGE));
	EXPECT_EQ(-ENOSPC, add_byte(jit, i));

	EXPECT_EQ(0, remove_table(last.table));
	EXPECT_EQ(0, add_byte(jit, i));
	EXPECT_EQ(-ENOSPC, add_byte(jit, i + 1));
}

#define CGROUP		CGROUP_ROOT "/unwind_prctl_test"

static long charged_bytes(void)
{
	FILE *file = fopen(CGROUP "/memory.current", "r");
	long bytes = -1;

	if (file) {
		if (fscanf(file, "%ld", &bytes) != 1)
			bytes = -1;
		fclose(file);
	}
	return bytes;
}

FIXTURE(cgroup) {
	struct jit	jit;
};

FIXTURE_SETUP(cgroup)
{
	ASSERT_EQ(0, jit_init(&self->jit));
	ASSERT_EQ(0, write_file(CGROUP_ROOT "/cgroup.subtree_control", "+memory"));
	ASSERT_TRUE(!mkdir(CGROUP, 0755) || errno == EEXIST);
	ASSERT_EQ(0, write_file(CGROUP "/cgroup.procs", "0"));
}

FIXTURE_TEARDOWN(cgroup)
{
	EXPECT_EQ(0, write_file(CGROUP_ROOT "/cgroup.procs", "0"));
	EXPECT_EQ(0, rmdir(CGROUP));
}

/* A cgroup is charged in advance, by up to 256 KiB a CPU. These ranges take far more. */
#define CHARGED_RANGES	20000
/* A range cannot be smaller than its four addresses. */
#define LEAST_CHARGE	(CHARGED_RANGES * 4 * sizeof(long))

TEST_F_TIMEOUT(cgroup, ranges_and_their_copies_are_charged, 120)
{
	long before = charged_bytes();
	int i, status;
	pid_t child;

	ASSERT_GE(before, 0);
	for (i = 0; i < CHARGED_RANGES; i++)
		ASSERT_EQ(0, add_byte(&self->jit, i));
	EXPECT_GE(charged_bytes(), before + (long)LEAST_CHARGE);

	before = charged_bytes();
	child = fork();
	if (!child)
		_exit(charged_bytes() < before + (long)LEAST_CHARGE);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F_TIMEOUT(cgroup, out_of_memory, 120)
{
	int i, err = 0, limit = open(CGROUP "/memory.max", O_WRONLY);

	/* At the limit, this process must neither be killed nor need a page. */
	ASSERT_EQ(0, write_file("/proc/self/oom_score_adj", "-1000"));
	ASSERT_EQ(0, mlockall(MCL_CURRENT));
	ASSERT_EQ(3, write(limit, "max", 3));
	ASSERT_GT(dprintf(limit, "%ld", charged_bytes() + 256 * 1024), 0);
	for (i = 0; !err; i++)
		err = add_byte(&self->jit, i);
	ASSERT_EQ(3, write(limit, "max", 3));

	EXPECT_EQ(-ENOMEM, err);
	EXPECT_EQ(0, add_byte(&self->jit, i - 1));
}

TEST_HARNESS_MAIN
