// SPDX-License-Identifier: GPL-2.0
/*
 * The tables that the kernel finds in mapped files: however the text got there,
 * whatever is wrong with the file, and wherever the stack pointer points.
 *
 * Most tests sample a stack with a library in the middle:
 *
 *	callback() <- tables_call() <- sample_through() <- the test ... <- main()
 *
 * The first two frames take only this program's table.  The rest, which
 * backtrace() gives, are found only with the library's.
 */
#include <dlfcn.h>
#include <elf.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../common.h"
#include "tables.h"

#define PAGE		4096UL
#define DEFAULT_DEPTH	1024
#define MAX_WAITS	1024
#define MAX_WORK	(32 << 20)
#define MAX_PHDRS	1170
#define PROT_RX		(PROT_READ | PROT_EXEC)
#define PROT_RW		(PROT_READ | PROT_WRITE)

typedef void (*call_t)(void (*callback)(void *));

struct table_header {
	__u16 magic;
	__u8 version, flags, abi;
	__s8 fp_offset, ra_offset;
	__u8 aux_len;
	__u32 nr_fdes, nr_fres, fre_len, fde_offset, fre_offset;
};

/* Each test runs in a process of its own, so these start out fresh. */
static struct recorder rec;
static struct stack got, want;

/* If set, this is called just before the sample and just after it. */
static void (*around_sample)(bool before);

static bool got_frames(unsigned int nr)
{
	return got.nr >= nr && !memcmp(got.ips, want.ips, nr * sizeof(__u64));
}

static bool verdict(bool good)
{
	if (!good) {
		print_stack("wanted", &want);
		print_stack("got", &got);
	}
	return good;
}

/* What lies beyond the wanted frames depends on the C library. */
static bool is_whole(void)
{
	return got_frames(want.nr) && (got.nr > want.nr || !stack_guessed(&got));
}

static bool whole(void)
{
	return verdict(is_whole());
}

static bool ended(unsigned int nr, __u64 status)
{
	return verdict(got.nr == nr && got_frames(nr) && got.status == status);
}

static __frame void callback(void *library_return)
{
	if (around_sample)
		around_sample(true);
	want.ips[0] = trigger();
	want.ips[1] = (unsigned long)__builtin_return_address(0);
	want.ips[2] = (unsigned long)library_return;
	if (around_sample)
		around_sample(false);
}

static bool in_this_program(const void *addr)
{
	Dl_info self, other;

	return dladdr(callback, &self) && dladdr(addr, &other) && self.dli_fbase == other.dli_fbase;
}

/* Samples through @call, and sets got and want.  The last frame wanted is main()'s caller. */
static __frame int sample_through(call_t call)
{
	void *callers[32];
	int i, nr;

	nr = backtrace(callers, ARRAY_SIZE(callers));
	want.nr = 3;
	for (i = 1; i < nr && in_this_program(callers[i - 1]); i++)
		want.ips[want.nr++] = (unsigned long)callers[i];
	if (want.nr == 3)
		return -ENOTSUP;

	/* On arm64, only a frame record here gives the stack pointer back after a guess. */
	asm volatile("" : : "r" (__builtin_frame_address(0)));
	call(callback);
	return recorder_next_stack(&rec, &got);
}

static __frame void direct_call(void (*fn)(void *))
{
	fn(__builtin_return_address(0));
	no_tail_call();
}

static call_t load(const char *name, void **handle)
{
	*handle = dlopen(beside_program(name), RTLD_NOW);
	return *handle ? dlsym(*handle, "tables_call") : NULL;
}

/* A library that no loader knows of.  Only its page of text is executable. */
struct image {
	int fd;
	size_t size;
	char *bytes;		/* the whole file, shared and writable if it is a copy */
	Elf64_Ehdr *ehdr;
	Elf64_Phdr *text_phdr, *table_phdr;
	struct table_header *table;
	char *text;
	size_t entry;		/* in the text */
};

static int image_map(struct image *image, int fd, int prot, void *text_addr)
{
	Elf64_Phdr *phdr;
	struct stat st;
	int i;

	if (fstat(fd, &st))
		return -1;
	*image = (struct image) { .fd = fd, .size = st.st_size };
	image->bytes = mmap(NULL, image->size, prot, MAP_SHARED, fd, 0);
	if (image->bytes == MAP_FAILED)
		return -1;

	image->ehdr = (void *)image->bytes;
	phdr = (void *)(image->bytes + image->ehdr->e_phoff);
	for (i = 0; i < image->ehdr->e_phnum; i++, phdr++) {
		if (phdr->p_type == PT_LOAD && phdr->p_flags & PF_X)
			image->text_phdr = phdr;
		if (phdr->p_type == PT_GNU_SFRAME)
			image->table_phdr = phdr;
	}
	if (!image->text_phdr || !image->table_phdr)
		return -1;

	image->table = (void *)(image->bytes + image->table_phdr->p_offset);
	image->entry = image->ehdr->e_entry - image->text_phdr->p_vaddr;
	image->text = mmap(text_addr, PAGE, PROT_RX, MAP_PRIVATE | (text_addr ? MAP_FIXED : 0),
			   fd, image->text_phdr->p_offset);
	return image->text == MAP_FAILED ? -1 : 0;
}

static int copy_file(const char *name, int to)
{
	int from = open(beside_program(name), O_RDONLY);
	ssize_t done;

	do {
		done = sendfile(to, from, NULL, INT_MAX);
	} while (done > 0);
	close(from);
	return done;
}

static int image_copy(struct image *image, const char *name, void *text_addr)
{
	int fd = memfd_create(name, 0);

	return copy_file(name, fd) ?: image_map(image, fd, PROT_RW, text_addr);
}

static int sample_image(const struct image *image)
{
	return sample_through((call_t)(image->text + image->entry));
}

/* The size of the table itself.  Its segment is often longer. */
static size_t table_size(const struct table_header *table)
{
	return sizeof(*table) + table->aux_len + table->fre_offset + table->fre_len;
}

static void start_recording(struct __test_metadata *_metadata)
{
	if (geteuid())
		SKIP(return, "needs root");
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
}

/* Tests of libraries that ld.so has loaded. */

FIXTURE(loaded) {};

FIXTURE_SETUP(loaded)
{
	start_recording(_metadata);
}

FIXTURE_TEARDOWN(loaded)
{
	recorder_close(&rec);
}

TEST_F(loaded, executable)
{
	ASSERT_EQ(0, sample_through(direct_call));
	EXPECT_TRUE(whole());
}

TEST_F(loaded, linked_library)
{
	ASSERT_EQ(0, sample_through(tables_call));
	EXPECT_TRUE(whole());
}

TEST_F(loaded, another_library_at_the_same_address)
{
	call_t small, large;
	void *handle;

	/* The first backtrace() loads a library too. */
	ASSERT_EQ(0, sample_through(direct_call));

	small = load("tables_lib-small.so", &handle);
	ASSERT_NE(NULL, small);
	ASSERT_EQ(0, sample_through(small));
	EXPECT_TRUE(whole());
	ASSERT_EQ(0, dlclose(handle));

	large = load("tables_lib-large.so", &handle);
	ASSERT_EQ(small, large);
	ASSERT_EQ(0, sample_through(large));
	EXPECT_TRUE(whole());
	ASSERT_EQ(0, dlclose(handle));

	ASSERT_EQ(small, load("tables_lib-no_table.so", &handle));
	ASSERT_EQ(0, sample_through(small));
	EXPECT_TRUE(ended(2, UNWIND_USER_END_NO_TABLE));
}

TEST_F(loaded, fork_outlives_dlclose)
{
	int status, closed[2];
	void *handle;
	call_t call;
	char byte;

	call = load("tables_lib-small.so", &handle);
	ASSERT_NE(NULL, call);
	ASSERT_EQ(0, sample_through(call));
	ASSERT_EQ(0, pipe(closed));

	if (!fork()) {
		close(closed[1]);
		_exit(read(closed[0], &byte, 1) || recorder_open_trigger(&rec, 0) ||
		      sample_through(call) || !whole());
	}
	ASSERT_EQ(0, dlclose(handle));
	close(closed[1]);
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

#if HAS_FRAME_POINTERS
TEST_F(loaded, frame_pointer_is_a_guess)
{
	void *handle;
	call_t call;

	call = load("tables_lib-frame_pointer.so", &handle);
	ASSERT_NE(NULL, call);
	ASSERT_EQ(0, sample_through(call));
	/* Only the library's frame is guessed.  Tables give all the frames after it. */
	EXPECT_TRUE(verdict(got_frames(want.nr) && stack_guessed(&got)));
}
#endif

TEST_F(loaded, discovery_off)
{
	int err;

	ASSERT_EQ(1, read_sysctl("unwind_user_discovery"));
	ASSERT_EQ(0, write_sysctl("unwind_user_discovery", 0));
	err = sample_through(tables_call);
	ASSERT_EQ(0, write_sysctl("unwind_user_discovery", 1));
	ASSERT_EQ(0, err);
	EXPECT_TRUE(ended(1, UNWIND_USER_END_NO_TABLE));

	ASSERT_EQ(0, sample_through(tables_call));
	EXPECT_TRUE(whole());
}

/* Tests of programs that the kernel has loaded. */

FIXTURE(program) {};

static pid_t program_pid;
static int program_socket;

FIXTURE_VARIANT(program) {
	const char *name;
	bool deleted;	/* run a copy with an odd name, and delete it */
};

FIXTURE_VARIANT_ADD(program, pie) { "tables_prog-pie" };
FIXTURE_VARIANT_ADD(program, no_pie) { "tables_prog-no_pie" };
FIXTURE_VARIANT_ADD(program, static) { "tables_prog-static" };
FIXTURE_VARIANT_ADD(program, stripped) { "tables_prog-stripped" };
FIXTURE_VARIANT_ADD(program, interpreter) { "tables_prog-interpreted" };
FIXTURE_VARIANT_ADD(program, deleted) { "tables_prog-pie", true };

/* The child waits for a byte, causes a sample in this program, and execs. */
FIXTURE_SETUP(program)
{
	int sockets[2];
	char byte;

	if (geteuid())
		SKIP(return, "needs root");
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets));
	program_socket = sockets[0];
	program_pid = fork();
	ASSERT_LE(0, program_pid);
	if (!program_pid) {
		char copy[] = "/tmp/a name with spaces XXXXXX";
		const char *path = variant->name;

		close(sockets[0]);
		if (variant->deleted) {
			int fd = mkstemp(copy);

			if (copy_file(variant->name, fd) || fchmod(fd, 0700) || close(fd))
				_exit(126);
			path = copy;
		}
		/* The path of the interpreter is relative. */
		if (chdir(beside_program(".")) || read(sockets[1], &byte, 1) != 1)
			_exit(126);
		dup2(sockets[1], STDIN_FILENO);
		dup2(sockets[1], STDOUT_FILENO);
		trigger();
		execl(path, path, NULL);
		_exit(127);
	}
	close(sockets[1]);
}

FIXTURE_TEARDOWN(program)
{
	recorder_close(&rec);
}

static void start_program(struct __test_metadata *_metadata, bool delete)
{
	char link[32], path[PATH_MAX] = "", byte = 0;

	ASSERT_EQ(1, write(program_socket, &byte, 1));
	ASSERT_EQ(1, read(program_socket, &byte, 1));
	if (!delete)
		return;
	snprintf(link, sizeof(link), "/proc/%d/exe", program_pid);
	ASSERT_LT(0, readlink(link, path, sizeof(path) - 1));
	ASSERT_NE(NULL, strstr(path, "with spaces"));
	ASSERT_EQ(0, unlink(path));
}

static void finish_program(struct __test_metadata *_metadata)
{
	int status;

	want.nr = 3;
	ASSERT_EQ(1, write(program_socket, "", 1));
	ASSERT_EQ(want.nr * sizeof(__u64), read(program_socket, want.ips, sizeof(want.ips)));
	ASSERT_EQ(program_pid, waitpid(program_pid, &status, 0));
	ASSERT_EQ(0, status);
	ASSERT_EQ(0, recorder_next_stack(&rec, &got));
}

TEST_F(program, running_before_tracing)
{
	start_program(_metadata, variant->deleted);
	ASSERT_EQ(0, recorder_open_trigger(&rec, program_pid));
	finish_program(_metadata);
	EXPECT_TRUE(whole());
}

TEST_F(program, traced_across_exec)
{
	ASSERT_EQ(0, recorder_open_trigger(&rec, program_pid));
	start_program(_metadata, variant->deleted);
	ASSERT_EQ(0, recorder_next_stack(&rec, &got));
	ASSERT_LE(2, got.nr);
	EXPECT_TRUE(in_this_program((void *)got.ips[1]));

	finish_program(_metadata);
	EXPECT_TRUE(whole());
}

/* Tests of text that is mapped by hand. */

static struct image image;

static void start_with_image(struct __test_metadata *_metadata)
{
	start_recording(_metadata);
	if (_metadata->exit_code)
		return;
	ASSERT_EQ(0, image_copy(&image, "tables_lib-small.so", NULL));
	/* Walk once, so that a kernel with a rule cache has rules that the test makes stale. */
	ASSERT_EQ(0, sample_image(&image));
	ASSERT_TRUE(whole());
}

FIXTURE(mapped) {};

FIXTURE_SETUP(mapped)
{
	start_with_image(_metadata);
}

FIXTURE_TEARDOWN(mapped)
{
	recorder_close(&rec);
}

TEST_F(mapped, table_unmapped)
{
	ASSERT_EQ(0, munmap(image.bytes, image.size));
	ASSERT_EQ(0, close(image.fd));
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

TEST_F(mapped, table_changed_in_memory_only)
{
	size_t text = image.text_phdr->p_offset, table = image.table_phdr->p_offset;
	char *file = mmap(NULL, image.size, PROT_RW | PROT_EXEC, MAP_PRIVATE, image.fd, 0);

	ASSERT_NE(MAP_FAILED, file);
	memset(file + table, 0xff, table_size(image.table));
	image.text = file + text;
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

TEST_F(mapped, mremap)
{
	void *to = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	image.text = mremap(image.text, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to);
	ASSERT_EQ(to, image.text);
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

TEST_F(mapped, mprotect_splits_the_mapping)
{
	char *file = mmap(NULL, image.size, PROT_NONE, MAP_PRIVATE, image.fd, 0);

	ASSERT_NE(MAP_FAILED, file);
	image.text = file + image.text_phdr->p_offset;
	/* With protection keys, this text cannot even be read. */
	ASSERT_EQ(0, mprotect(image.text, PAGE, PROT_EXEC));
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

TEST_F(mapped, replaced_by_another_file)
{
	ASSERT_EQ(0, image_copy(&image, "tables_lib-large.so", image.text));
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

TEST_F(mapped, frame_pointer_is_trusted_without_status)
{
	ASSERT_EQ(0, image_copy(&image, "tables_lib-both.so", NULL));
	image.table->magic = 0;
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(2, UNWIND_USER_END_BAD_TABLE));

	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FORMAT, 0));
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(verdict(got_frames(want.nr)));

	/* The guess has not got into the rule cache. */
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_FORMAT, PERF_DEFERRED_FORMAT_STATUS));
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(2, UNWIND_USER_END_BAD_TABLE));
}

TEST_F(mapped, replaced_by_anonymous_memory)
{
	ASSERT_EQ(image.text, mmap(image.text, PAGE, PROT_RW | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	memcpy(image.text, image.bytes + image.text_phdr->p_offset, PAGE);
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(2, UNWIND_USER_END_NO_TABLE));
}

static void unmap_text(bool before)
{
	if (before ? munmap(image.text, PAGE) : image_map(&image, image.fd, PROT_RW, image.text))
		abort();
}

TEST_F(mapped, caller_unmapped)
{
	around_sample = unmap_text;
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(1, UNWIND_USER_END_BAD_FRAME));
}

static void protect_text(bool before)
{
	if (mprotect(image.text, PAGE, before ? PROT_READ : PROT_RX))
		abort();
}

TEST_F(mapped, caller_not_executable)
{
	around_sample = protect_text;
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(1, UNWIND_USER_END_BAD_FRAME));

	around_sample = NULL;
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

TEST_F(mapped, file_truncated_at_every_length)
{
	size_t start = image.table_phdr->p_offset, size = table_size(image.table);

	ASSERT_EQ(0, ftruncate(image.fd, start + size));
	ASSERT_EQ(0, sample_image(&image));
	ASSERT_TRUE(whole());

	while (size--) {
		ASSERT_EQ(0, ftruncate(image.fd, start + size));
		ASSERT_EQ(0, sample_image(&image));
		ASSERT_TRUE(ended(2, UNWIND_USER_END_BAD_TABLE));
	}
}

TEST_F(mapped, segment_truncated_at_every_length)
{
	image.table_phdr->p_filesz = table_size(image.table);
	ASSERT_EQ(0, sample_image(&image));
	ASSERT_TRUE(whole());

	while (--image.table_phdr->p_filesz) {
		ASSERT_EQ(0, sample_image(&image));
		ASSERT_TRUE(ended(2, UNWIND_USER_END_BAD_TABLE));
	}
}

/* Moves the program headers past the file's end, and pads them to @nr with a hole. */
static int extend_phdrs(unsigned int nr)
{
	off_t pos = (image.size + PAGE) & -PAGE;
	ssize_t size = image.ehdr->e_phnum * sizeof(Elf64_Phdr);

	if (pwrite(image.fd, image.bytes + image.ehdr->e_phoff, size, pos) != size)
		return -1;
	image.ehdr->e_phoff = pos;
	image.ehdr->e_phnum = nr;
	return ftruncate(image.fd, pos + nr * sizeof(Elf64_Phdr));
}

/*
 * A walk gives up once it has waited for pages too often.  A hole in a file never enters the
 * page cache, so each program header in the hole costs the walk one wait.
 */
TEST_F(mapped, too_many_waits)
{
	ASSERT_EQ(0, extend_phdrs(MAX_PHDRS));
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(2, UNWIND_USER_END_RESOURCES));

	image.ehdr->e_phnum = MAX_WAITS;
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

static char *last_cfa;
static unsigned long last_return;

static __frame void note_frame(void *unused)
{
	last_cfa = __builtin_dwarf_cfa();
	last_return = (unsigned long)__builtin_return_address(0);
}

/* Returns the size of @call's frame in words.  Sets last_return to its call site. */
static __frame size_t frame_words(call_t call)
{
	char *top;

	note_frame(NULL);
	top = last_cfa;
	call(note_frame);
	return (top - last_cfa) / sizeof(long);
}

/*
 * A walk gives up once it has read MAX_WORK bytes.  The frames of this forged stack alternate
 * between two mappings of the file, so each step reads all the program headers again.
 */
TEST_F(mapped, too_much_work)
{
	const size_t size = MAX_PHDRS * sizeof(Elf64_Phdr);
	size_t i, words = frame_words((call_t)(image.text + image.entry));
	unsigned long *stack = calloc(DEFAULT_DEPTH, words * sizeof(long));
	struct image other;
	char *phdrs;

	ASSERT_EQ(0, image_map(&other, image.fd, PROT_READ, NULL));
	ASSERT_EQ(0, extend_phdrs(MAX_PHDRS));
	phdrs = mmap(NULL, size, PROT_RW, MAP_SHARED | MAP_POPULATE, image.fd, image.ehdr->e_phoff);
	ASSERT_NE(MAP_FAILED, phdrs);

	want.ips[0] = (unsigned long)frame_at_sp_pc;
	for (i = 1; i <= DEFAULT_DEPTH; i++)
		want.ips[i] = last_return + (i % 2 ? 0 : other.text - image.text);
	/*
	 * Fill every word of each frame with its return address.  With a CFA bias, that
	 * address lies in the caller's frame.
	 */
	stack[1] = want.ips[1];
	for (i = 0; i < (DEFAULT_DEPTH - 1) * words; i++)
		stack[2 + i] = want.ips[i / words + (CFA_BIAS ? 1 : 2)];
	frame_at_sp((unsigned long)stack, 0);
	ASSERT_EQ(0, recorder_next_stack(&rec, &got));
	EXPECT_TRUE(ended(got.nr, UNWIND_USER_END_RESOURCES));
	EXPECT_LE(got.nr, MAX_WORK / size + 2);
	EXPECT_GE(got.nr, MAX_WORK / size * 9 / 10);
}

/* Counts how the walks through a file with random damage have ended. */
struct outcomes {
	unsigned int whole, bad_table, no_table;
};

/*
 * Counts how the last walk ended, and returns whether its stack is acceptable.  A damaged table
 * may give wrong frames, but the first two frames do not depend on it and must be right.
 */
static bool survived(struct outcomes *outcomes)
{
	enum unwind_user_end end = stack_end(&got);
	unsigned int i;

	if (is_whole())
		outcomes->whole++;
	else if (end == UNWIND_USER_END_BAD_TABLE)
		outcomes->bad_table++;
	else if (end == UNWIND_USER_END_NO_TABLE)
		outcomes->no_table++;

	for (i = 0; i < got.nr; i++) {
		if (got.ips[i] < PAGE || (__s64)got.ips[i] < 0)
			return verdict(false);
	}
	return verdict(got_frames(2) && end >= UNWIND_USER_END_OUTERMOST &&
		       end <= UNWIND_USER_END_RESOURCES);
}

/* The parts of the file that the kernel reads. */
struct target {
	char *start;
	size_t size;
	char saved[PAGE];
};

static void find_targets(struct target *targets)
{
	int i;

	targets[0].start = image.bytes;
	targets[0].size = image.ehdr->e_phoff + image.ehdr->e_phnum * sizeof(Elf64_Phdr);
	targets[1].start = (char *)image.table;
	targets[1].size = table_size(image.table);
	for (i = 0; i < 2; i++)
		memcpy(targets[i].saved, targets[i].start, targets[i].size);
}

static void damage(struct target *target, unsigned int *seed)
{
	int i;

	for (i = rand_r(seed) % 4; i >= 0; i--) {
		char *byte = target->start + rand_r(seed) % target->size;

		*byte ^= rand_r(seed) % 2 ? 1 << rand_r(seed) % 8 : rand_r(seed);
	}
}

static void repair(struct target *target)
{
	memcpy(target->start, target->saved, target->size);
}

TEST_F_TIMEOUT(mapped, random_damage, 240)
{
	struct outcomes outcomes = {};
	struct target targets[2];
	unsigned int i, seed = 1;

	find_targets(targets);
	for (i = 0; i < 3000; i++) {
		damage(&targets[i % 2], &seed);
		ASSERT_EQ(0, sample_image(&image));
		ASSERT_TRUE(survived(&outcomes))
			TH_LOG("round %u", i);
		repair(&targets[i % 2]);
	}
	EXPECT_LT(100, outcomes.whole);
	EXPECT_LT(100, outcomes.bad_table);
	EXPECT_LT(100, outcomes.no_table);

	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

static bool stop_rewriting;

static void *rewrite(void *arg)
{
	off_t table_page = image.table_phdr->p_offset & -PAGE;
	struct target *targets = arg;
	unsigned int i, seed = 1;

	for (i = 1; !__atomic_load_n(&stop_rewriting, __ATOMIC_RELAXED); i++) {
		damage(&targets[i % 2], &seed);
		/* Now and then, free the table's page while a walk may be reading it. */
		if (i % 256 == 1 &&
		    (ftruncate(image.fd, table_page) || ftruncate(image.fd, image.size)))
			abort();
		repair(&targets[i % 2]);
	}
	return NULL;
}

TEST_F_TIMEOUT(mapped, rewritten_meanwhile, 120)
{
	struct outcomes outcomes = {};
	struct target targets[2];
	pthread_t thread;
	unsigned int i;

	find_targets(targets);
	ASSERT_EQ(0, pthread_create(&thread, NULL, rewrite, targets));
	for (i = 0; i < 3000 || outcomes.whole < 10 || outcomes.bad_table < 10; i++) {
		ASSERT_EQ(0, sample_image(&image));
		ASSERT_TRUE(survived(&outcomes));
	}
	__atomic_store_n(&stop_rewriting, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));

	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

/* Tests with one wrong field in the file. */

/* The headers, copied out of the file so that a field's address is a constant. */
static struct {
	Elf64_Ehdr ehdr;
	Elf64_Phdr text, segment;
	struct table_header table;
} headers;

FIXTURE(corrupt) {};

FIXTURE_VARIANT(corrupt) {
	void *field;
	size_t size;
	__u64 value;
	enum unwind_user_end end;
};

#define SET(name, new, reason) \
	.field = &(name), .size = sizeof(name), .value = (new), .end = UNWIND_USER_END_##reason

/* A file that is not ELF for this machine has no table. */
FIXTURE_VARIANT_ADD(corrupt, elf_magic) {
	SET(headers.ehdr.e_ident[EI_MAG1], 'e', NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, elf_class) {
	SET(headers.ehdr.e_ident[EI_CLASS], ELFCLASS32, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, elf_machine) {
	SET(headers.ehdr.e_machine, EM_68K, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, phdr_size) {
	SET(headers.ehdr.e_phentsize, 0, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, no_phdrs) {
	SET(headers.ehdr.e_phnum, 0, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, too_many_phdrs) {
	SET(headers.ehdr.e_phnum, 0xffff, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, phdrs_past_end) {
	SET(headers.ehdr.e_phoff, 1 << 30, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, phdrs_wrap) {
	SET(headers.ehdr.e_phoff, -8, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, text_in_no_segment) {
	SET(headers.text.p_type, PT_NULL, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, text_elsewhere) {
	SET(headers.text.p_vaddr, 1ULL << 63, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, segment_empty) {
	SET(headers.segment.p_filesz, 0, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, segment_wraps) {
	SET(headers.segment.p_filesz, -1, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, segment_past_end) {
	SET(headers.segment.p_offset, 1ULL << 62, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, segment_on_elf_header) {
	SET(headers.segment.p_offset, 0, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, magic) {
	SET(headers.table.magic, 0xe2de, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, later_version) {
	SET(headers.table.version, 99, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, unsorted) {
	SET(headers.table.flags, 0, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, other_abi) {
	SET(headers.table.abi, 1, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, no_functions) {
	SET(headers.table.nr_fdes, 0, NO_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, too_many_functions) {
	SET(headers.table.nr_fdes, -1, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, rows_past_end) {
	SET(headers.table.fre_offset, -1, BAD_TABLE)
};

FIXTURE_VARIANT_ADD(corrupt, no_rows) {
	SET(headers.table.fre_len, 0, BAD_TABLE)
};

/*
 * The header's fixed offset of the return address is off by 4.  On x86-64, the walk then reads
 * half of the return address and half of a saved register.  On a machine with a link register,
 * a table with any fixed offset is malformed.
 */
FIXTURE_VARIANT_ADD(corrupt, ra_offset) {
#if HAS_LINK_REGISTER
	SET(headers.table.ra_offset, -12, BAD_TABLE)
#else
	SET(headers.table.ra_offset, -12, BAD_FRAME)
#endif
};

FIXTURE_VARIANT_ADD(corrupt, zeros) {
	&headers.table, sizeof(__u64), 0, UNWIND_USER_END_NO_TABLE
};

FIXTURE_SETUP(corrupt)
{
	start_with_image(_metadata);
}

FIXTURE_TEARDOWN(corrupt)
{
	recorder_close(&rec);
}

static void write_headers(void)
{
	*image.ehdr = headers.ehdr;
	*image.text_phdr = headers.text;
	*image.table_phdr = headers.segment;
	*image.table = headers.table;
}

TEST_F(corrupt, ends_the_walk_until_repaired)
{
	const char *value = (const char *)&variant->value;
	__u64 saved;

	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		value += sizeof(variant->value) - variant->size;
	headers.ehdr = *image.ehdr;
	headers.text = *image.text_phdr;
	headers.segment = *image.table_phdr;
	headers.table = *image.table;

	memcpy(&saved, variant->field, variant->size);
	memcpy(variant->field, value, variant->size);
	write_headers();
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(ended(2, variant->end));

	memcpy(variant->field, &saved, variant->size);
	write_headers();
	ASSERT_EQ(0, sample_image(&image));
	EXPECT_TRUE(whole());
}

/* Tests of wild stack and frame pointers, under each kind of rule. */

struct frame {
	unsigned long fp, ra;
};

FIXTURE(wild) {};

/* The function in which the sample is taken. */
struct site {
	void (*trigger)(unsigned long sp, unsigned long fp);
	void (*pc)(void);
	void (*ra)(void);
	bool guessed;
};

static const struct site *site;

FIXTURE_VARIANT(wild) {
	struct site site;
};

FIXTURE_VARIANT_ADD(wild, rule_on_sp) { { frame_at_sp, frame_at_sp_pc, frame_at_sp_return } };
FIXTURE_VARIANT_ADD(wild, rule_on_fp) { { frame_at_fp, frame_at_fp_pc, frame_at_fp_return } };
#if HAS_FRAME_POINTERS
FIXTURE_VARIANT_ADD(wild, no_rule) {
	{ frame_without_rule, frame_without_rule_pc, frame_without_rule_return, true }
};
#endif

FIXTURE_SETUP(wild)
{
	unsigned int i;

	start_recording(_metadata);
	site = &variant->site;
	/* Every frame of the forged stacks is in the one function. */
	for (i = 0; i < MAX_DEPTH; i++)
		want.ips[i] = (unsigned long)(i ? site->ra : site->pc);
}

FIXTURE_TEARDOWN(wild)
{
	recorder_close(&rec);
}

/* Whether a walk from the frame at @addr has @nr frames, and ends as it should. */
static bool walks(const void *addr, unsigned int nr, __u64 status)
{
	/* A failed guess is reported as a missing table, since the stack may well be sound. */
	if (site->guessed &&
	    (status == UNWIND_USER_END_UNREADABLE || status == UNWIND_USER_END_BAD_FRAME))
		status = UNWIND_USER_END_NO_TABLE;
	if (site->guessed && nr > 1)
		status |= UNWIND_USER_STATUS_GUESSED;

	want.nr = nr;
	want.status = status;
	site->trigger((unsigned long)addr, (unsigned long)addr);
	return !recorder_next_stack(&rec, &got) && ended(nr, status);
}

static bool unreadable(const void *addr)
{
	return walks(addr, 1, UNWIND_USER_END_UNREADABLE);
}

static void *map_anonymous(size_t size, int flags)
{
	return mmap(NULL, size, PROT_RW, MAP_ANONYMOUS | flags, -1, 0);
}

static void make_frames(struct frame *frames, unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++)
		frames[i] = (struct frame) { (unsigned long)&frames[i + 1], want.ips[1] };
}

TEST_F(wild, outside_user_space)
{
	EXPECT_TRUE(unreadable(NULL));
	EXPECT_TRUE(unreadable((void *)0x8000000000000000));	/* not canonical */
	EXPECT_TRUE(unreadable((void *)0xffffffff81000000));	/* the kernel's text */
	EXPECT_TRUE(unreadable((void *)0xffffffffff600000));	/* the vsyscall page */
#ifdef __aarch64__
	/* The walk strips the tag from a frame pointer, which then stays a kernel address. */
	if (site->trigger == frame_at_fp) {
		EXPECT_TRUE(unreadable((void *)-8));
		return;
	}
#endif
	/* The caller's stack pointer would wrap around. */
	EXPECT_TRUE(walks((void *)-8, 1, UNWIND_USER_END_BAD_FRAME));
}

TEST_F(wild, runs_into_inaccessible_page)
{
	char *pages = map_anonymous(2 * PAGE, MAP_PRIVATE);
	struct frame *frames = (struct frame *)(pages + PAGE) - 3;

	ASSERT_NE(MAP_FAILED, pages);
	make_frames(frames, 4);
	ASSERT_EQ(0, mprotect(pages + PAGE, PAGE, PROT_NONE));
	EXPECT_TRUE(walks(frames, 4, UNWIND_USER_END_UNREADABLE));
	/* Half of the return address is readable. */
	EXPECT_TRUE(unreadable(pages + PAGE - 12));

	ASSERT_EQ(0, munmap(pages + PAGE, PAGE));
	EXPECT_TRUE(walks(frames, 4, UNWIND_USER_END_UNREADABLE));
}

TEST_F(wild, stack_does_not_grow)
{
	size_t gap = 1024 * PAGE;
	char *stack = map_anonymous(gap + PAGE, MAP_PRIVATE | MAP_GROWSDOWN);
	char *below = stack + gap - PAGE;

	ASSERT_NE(MAP_FAILED, stack);
	ASSERT_EQ(0, munmap(stack, gap));
	EXPECT_TRUE(unreadable(below));
	EXPECT_EQ(-1, msync(below, PAGE, MS_ASYNC));

	/* The stack does grow when the program itself touches the page. */
	asm volatile("" : : "r" (*below) : "memory");
	EXPECT_EQ(0, msync(below, PAGE, MS_ASYNC));
}

TEST_F(wild, past_end_of_file)
{
	void *page = mmap(NULL, PAGE, PROT_RW, MAP_SHARED, memfd_create("empty", 0), 0);

	ASSERT_NE(MAP_FAILED, page);
	EXPECT_TRUE(unreadable(page));
}

TEST_F(wild, userfaultfd_is_not_asked)
{
	int fd = syscall(SYS_userfaultfd, O_NONBLOCK);
	void *page = map_anonymous(PAGE, MAP_PRIVATE);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register region = {
		.range = { (unsigned long)page, PAGE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct uffd_msg message;

	ASSERT_EQ(0, ioctl(fd, UFFDIO_API, &api));
	ASSERT_EQ(0, ioctl(fd, UFFDIO_REGISTER, &region));
	/* Nobody serves the fault, so a walk that waits makes the test time out. */
	EXPECT_TRUE(unreadable(page));
	EXPECT_EQ(-1, read(fd, &message, sizeof(message)));
	EXPECT_EQ(EAGAIN, errno);
}

TEST_F(wild, holes_are_not_filled)
{
	int kinds[] = { MAP_PRIVATE, MAP_SHARED };
	unsigned char resident;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct frame *frames = map_anonymous(PAGE, kinds[i]);

		EXPECT_TRUE(unreadable(frames));
		ASSERT_EQ(0, mincore(frames, PAGE, &resident));
		EXPECT_EQ(0, resident & 1);

		make_frames(frames, 2);
		EXPECT_TRUE(walks(frames, 3, UNWIND_USER_END_BAD_FRAME));
	}
}

TEST_F(wild, return_address_is_not_code)
{
	unsigned long bad[] = { 0, (unsigned long)bad, 0xffffffff81000000, PERF_CONTEXT_USER };
	struct frame frames[3];
	unsigned int i;

	make_frames(frames, 3);
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		frames[2].ra = bad[i];
		EXPECT_TRUE(walks(frames, 3, UNWIND_USER_END_BAD_FRAME));
	}
}

TEST_F(wild, endless)
{
	static struct frame frames[2 * DEFAULT_DEPTH];

	make_frames(frames, ARRAY_SIZE(frames));
	EXPECT_TRUE(walks(frames, DEFAULT_DEPTH, UNWIND_USER_END_DEPTH));
}

TEST_F(wild, cycle)
{
	struct frame frames[4] = {};
	unsigned int i;

	make_frames(frames, 3);
	for (i = 0; i < 3; i++) {
		frames[2].fp = (unsigned long)&frames[i];
		EXPECT_TRUE(walks(frames, 4, UNWIND_USER_END_BAD_FRAME));
	}
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr;

	/* Keep the tracepoint on.  Otherwise each test would patch it in and out, which is slow. */
	if (!attr_init_trigger(&attr))
		event_open(&attr, 0, -1);
	return test_harness_run(argc, argv);
}
