// SPDX-License-Identifier: GPL-2.0
/* A walk reads in a file's table that is not in the page cache, whatever the file system. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "../expected.h"

#define PAGE	4096UL

static struct expected_stack expected;

static __frame void callback(void *library_return)
{
	expected.ips[0] = (void *)trigger();
	expected.ips[1] = __builtin_return_address(0);
	expected.ips[2] = library_return;
}

static __frame void sample_through(void (*tables_call)(void (*callback)(void *)))
{
	expect_callers(&expected, 2);
	tables_call(callback);
	no_tail_call();
}

TEST(table_not_in_page_cache)
{
	int fd = open(beside_program("tables_lib-large.so"), O_RDONLY);
	static struct recorder rec;
	static struct stack stack;
	Elf64_Ehdr ehdr;
	char *text;

	/* The library's entry point is tables_call(), and its addresses are file offsets. */
	ASSERT_EQ(sizeof(ehdr), read(fd, &ehdr, sizeof(ehdr)));
	text = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, ehdr.e_entry & -PAGE);
	ASSERT_NE(MAP_FAILED, text);
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));

	fdatasync(fd);
	ASSERT_EQ(0, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	/* Without this advice, the fault on the text would read the table back in. */
	ASSERT_EQ(0, madvise(text, PAGE, MADV_RANDOM));
	sample_through((void *)text + ehdr.e_entry % PAGE);

	ASSERT_EQ(0, recorder_next_stack(&rec, &stack));
	EXPECT_TRUE(is_whole(&stack, &expected));
	/* Only the frames in the C library may be guesses. */
	EXPECT_TRUE(stack.nr > expected.nr || !stack_guessed(&stack));
}

TEST_HARNESS_MAIN
