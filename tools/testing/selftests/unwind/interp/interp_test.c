// SPDX-License-Identifier: GPL-2.0
/* The frames of an interpreter.  This program is the interpreter, its supplier and its tracer. */
#include <fcntl.h>
#include <link.h>
#include <linux/unwind_interp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../../kselftest_harness.h"
#include "../side/side.h"

#define WORD(type, member)	{ .offset = offsetof(struct type, member), .mask = ~0ULL }
#define WILD			((void *)4096)
#define TAG			77
#define KIND_MARKER		9
#define LONG_CHAIN		(UNWIND_INTERP_MAX_FRAMES + 100)

struct string {
	__u64 length, form;
	char bytes[16];
};

struct function {
	struct string *name;
	__u64 line;
};

struct frame {
	struct frame *caller;
	struct function *function;
	__u64 position, kind;
};

struct state {
	struct state *next;
	struct frame *top;
	__u64 tid;
};

static struct state state, *states;
static struct string names[] = { { 5, 0, "outer" }, { 5, 0, "inner" } };
static struct function outer = { &names[0], 10 }, inner = { &names[1], 20 };
static struct frame outer_frame = { .function = &outer, .position = 1 };
static struct frame inner_frame = { .function = &inner, .position = -2, .kind = 3 };

static struct recorder rec;
static __u64 entries[UNWIND_INTERP_QUEUE_SIZE / sizeof(__u64)];
/* The last stack's native frames, and the interpreter's or NULL */
static const __u64 *native;
static const struct unwind_interp_stack *got;

static int find_text(struct dl_phdr_info *info, size_t size, void *text)
{
	const Elf64_Phdr *phdr = info->dlpi_phdr;

	while (phdr->p_type != PT_LOAD || !(phdr->p_flags & PF_X))
		phdr++;
	*(struct unwind_interp_text *)text = (struct unwind_interp_text) {
		phdr->p_offset, phdr->p_filesz, (long)&states - (info->dlpi_addr + phdr->p_vaddr),
	};
	return 1;
}

static struct unwind_interp_layout own_layout(void)
{
	struct unwind_interp_layout layout = {
		.tag = TAG,
		.nr_lists = 1,
		.tid = offsetof(struct state, tid),
		.top = offsetof(struct state, top),
		.kind = WORD(frame, kind),
		.first_skipped = KIND_MARKER,
		.nr_skipped = 1,
		.function = WORD(frame, function),
		.position = WORD(frame, position),
		.detail = WORD(function, line),
		.nr_strings = 1,
		.strings[0] = {
			.object = WORD(function, name),
			.form = offsetof(struct string, form),
			.form_mask = ~0ULL,
			.nr_forms = 1,
			.forms[0].start = offsetof(struct string, bytes),
		},
	};

	dl_iterate_phdr(find_text, layout.texts);
	return layout;
}

static int try_ioctl(int fd, unsigned long request, const void *arg)
{
	int ret = ioctl(fd, request, arg);

	return ret < 0 ? -errno : ret;
}

/* Returns a supplier that is attached to the caller and has @layout for this program. */
static int describe(struct unwind_interp_layout layout)
{
	int supplier = supplier_new(0), err;
	struct unwind_side_claim file = claim(supplier, "/proc/self/exe");

	layout.claim = file.id;
	err = try_ioctl(supplier, UNWIND_INTERP_IOC_LAYOUT, &layout) ?: give_none(supplier, file) ?:
	      supplier_ioctl(supplier, UNWIND_SIDE_IOC_ATTACH, getpid());
	if (err)
		close(supplier);
	return err ?: supplier;
}

/* Sets @native and @got from the last stack in the ring buffer.  Returns whether there is one. */
static bool read_stack(void)
{
	static __u64 words[8192];
	const struct perf_event_header *header;
	size_t nr = 0;

	while ((header = recorder_next(&rec))) {
		if (header->type == PERF_RECORD_CALLCHAIN_DEFERRED) {
			memcpy(words, header, header->size);
			nr = header->size / sizeof(*words);
		}
	}
	/* The header, the cookie, the count, the frames, the status, and last the thread's ids */
	native = &words[3];
	got = nr > words[2] + 5 ? (void *)&native[words[2] + 1] : NULL;
	return nr;
}

/* Like an interpreter's loop: runs @first, whose chain ends in @last, and calls @then. */
static __frame bool run(struct frame *first, struct frame *last, bool (*then)(void))
{
	struct frame marker = { .caller = state.top, .kind = KIND_MARKER };
	bool done;

	last->caller = &marker;
	state.top = first;
	done = then();
	state.top = marker.caller;
	return done;
}

static __frame bool sample(void)
{
	trigger();
	return read_stack();
}

static __frame bool run_inner(void)
{
	bool done = run(&inner_frame, &inner_frame, sample);

	no_tail_call();
	return done;
}

static bool run_both(void)
{
	return run(&outer_frame, &outer_frame, run_inner);
}

FIXTURE(interp) {
	int supplier, queue;
};

FIXTURE_SETUP(interp)
{
	struct perf_event_attr attr;

	state.tid = gettid();
	states = &state;
	ASSERT_EQ(0, attr_init_trigger(&attr));
	attr.sample_max_stack = MAX_DEPTH;
	ASSERT_EQ(0, recorder_open(&rec, &attr, 0, -1));
	self->supplier = describe(own_layout());
	ASSERT_LE(0, self->supplier);
	self->queue = try_ioctl(self->supplier, UNWIND_INTERP_IOC_QUEUE, NULL);
	ASSERT_LE(0, self->queue);
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_INTERP, 1));
}

FIXTURE_TEARDOWN(interp)
{
}

TEST_F(interp, frames_are_in_their_native_frames)
{
	ASSERT_TRUE(run_both() && got);
	EXPECT_EQ(TAG, got->tag);
	EXPECT_EQ(UNWIND_USER_END_OUTERMOST, got->status);
	EXPECT_TRUE(got->text_start <= native[0] && native[0] < got->text_end);
	ASSERT_EQ(2, got->nr);
	EXPECT_EQ(-2, UNWIND_INTERP_POSITION(got->frames[0].where));
	EXPECT_EQ(3, UNWIND_INTERP_KIND(got->frames[0].where));
	EXPECT_EQ(1, UNWIND_INTERP_POSITION(got->frames[1].where));
	/* The native frames are sample(), run(), run_inner() and run(). */
	EXPECT_EQ(1, UNWIND_INTERP_NATIVE(got->frames[0].where));
	EXPECT_EQ(3, UNWIND_INTERP_NATIVE(got->frames[1].where));
}

TEST_F(interp, each_function_is_queued_once)
{
	const struct unwind_interp_function *entry = (void *)entries;
	const ssize_t size = sizeof(*entry) + sizeof(__u64);

	ASSERT_TRUE(run_both() && run_both() && got);
	ASSERT_EQ(2 * size, read(self->queue, entries, sizeof(entries)));
	EXPECT_EQ(got->frames[0].function, entry->id);
	EXPECT_EQ(inner.line, entry->detail);
	EXPECT_EQ(5, entry->sizes[0]);
	EXPECT_STREQ("inner", (char *)entry->bytes);

	ASSERT_TRUE(run_both());
	EXPECT_EQ(-1, read(self->queue, entries, sizeof(entries)));
	ASSERT_EQ(0, ioctl(self->queue, UNWIND_INTERP_IOC_FORGET, 0));
	ASSERT_TRUE(run_both());
	EXPECT_EQ(2 * size, read(self->queue, entries, sizeof(entries)));
}

TEST_F(interp, new_function_at_an_old_address)
{
	__u64 old;

	ASSERT_TRUE(run_inner() && got);
	old = got->frames[0].function;
	inner.name->bytes[4]++;
	ASSERT_TRUE(run_inner() && got);
	EXPECT_NE(old, got->frames[0].function);
}

TEST_F(interp, full_queue_loses_no_function)
{
	const struct unwind_interp_function *entry = (void *)entries;

	inner.name = malloc(2 * UNWIND_INTERP_MAX_STRING);
	memset(inner.name, 0xff, 2 * UNWIND_INTERP_MAX_STRING);
	inner.name->form = 0;
	for (int i = 0; i <= UNWIND_INTERP_QUEUE_SIZE / UNWIND_INTERP_MAX_STRING; i++) {
		inner.line++;
		ASSERT_TRUE(run_inner() && got);
	}
	ASSERT_LT(0, read(self->queue, entries, sizeof(entries)));
	EXPECT_EQ(UNWIND_INTERP_MAX_STRING, entry->sizes[0]);
	ASSERT_TRUE(run_inner() && got);
	ASSERT_LT(0, read(self->queue, entries, sizeof(entries)));
	EXPECT_EQ(got->frames[0].function, entry->id);
}

TEST_F(interp, only_the_threads_own_state)
{
	struct state other = { .next = &state, .top = &outer_frame, .tid = state.tid + 1 };

	states = &other;
	ASSERT_TRUE(run_inner() && got);
	EXPECT_EQ(1, got->nr);
	ASSERT_TRUE(sample());
	EXPECT_EQ(NULL, got);
}

TEST_F(interp, wild_pointers)
{
	struct frame unused;

	inner.name = WILD;
	ASSERT_TRUE(run_both() && got);
	ASSERT_EQ(2, got->nr);
	EXPECT_EQ(0, got->frames[0].function);
	EXPECT_NE(0, got->frames[1].function);

	outer_frame.caller = (void *)-4096L;
	ASSERT_TRUE(run(&outer_frame, &unused, sample) && got);
	EXPECT_EQ(UNWIND_USER_END_UNREADABLE, got->status);
	ASSERT_EQ(1, got->nr);
	EXPECT_EQ(UNWIND_INTERP_NOWHERE, UNWIND_INTERP_NATIVE(got->frames[0].where));
}

TEST_F(interp, wild_pointer_creates_no_page)
{
	unsigned char resident = 1;

	inner.name = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_TRUE(run_inner() && got);
	EXPECT_EQ(0, got->frames[0].function);
	EXPECT_EQ(0, mincore(inner.name, 1, &resident) || resident);
}

TEST_F(interp, circles)
{
	struct frame unused;

	inner_frame.caller = &outer_frame;
	outer_frame.caller = &inner_frame;
	ASSERT_TRUE(run(&inner_frame, &unused, sample) && got);
	EXPECT_EQ(UNWIND_USER_END_BAD_FRAME, got->status);
	EXPECT_EQ(0, got->nr);

	state = (struct state) { .next = &state };
	ASSERT_TRUE(run_inner() && got);
	EXPECT_EQ(UNWIND_USER_END_RESOURCES, got->status);
}

TEST_F(interp, long_chain_is_cut_and_placed)
{
	static struct frame frames[LONG_CHAIN];

	for (int i = 0; i < LONG_CHAIN; i++)
		frames[i] = (struct frame) { &frames[i + 1], &inner, i };
	ASSERT_TRUE(run(frames, &frames[LONG_CHAIN - 1], sample) && got);
	EXPECT_EQ(UNWIND_USER_END_DEPTH, got->status);
	ASSERT_EQ(UNWIND_INTERP_MAX_FRAMES, got->nr);
	EXPECT_EQ(1ULL << 32 | (got->nr - 1), got->frames[got->nr - 1].where);
}

TEST_F(interp, only_on_request)
{
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_INTERP, 0));
	ASSERT_TRUE(run_both());
	EXPECT_EQ(NULL, got);
	EXPECT_EQ(-1, read(self->queue, entries, sizeof(entries)));
}

TEST_F(interp, not_after_the_queue_is_closed)
{
	ASSERT_TRUE(run_both() && got);
	close(self->queue);
	ASSERT_TRUE(run_both());
	EXPECT_EQ(NULL, got);
}

TEST_F(interp, not_for_another_process)
{
	pid_t child = fork();

	/* The child has the descriptor of the queue, but has not opened it. */
	if (!child)
		_exit(try_ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_INTERP, (void *)1) != -ENOENT);
	EXPECT_EQ(0, wait_status(child));
	EXPECT_EQ(-EBUSY, try_ioctl(supplier_new(0), UNWIND_INTERP_IOC_QUEUE, NULL));
}

TEST_F(interp, not_for_another_tracer)
{
	struct recorder first = rec;
	struct perf_event_attr attr;

	ASSERT_EQ(0, attr_init_trigger(&attr));
	ASSERT_EQ(0, recorder_open_foreign(&rec, &attr, getpid()));
	ASSERT_TRUE(run_both());
	EXPECT_EQ(NULL, got);
	rec = first;
	EXPECT_TRUE(read_stack() && got);
}

TEST_F(interp, not_without_the_right_to_debug)
{
	close(self->queue);
	close(self->supplier);
	ASSERT_EQ(0, setresgid(ALICE, ALICE, ALICE) || setresuid(ALICE, ALICE, ALICE));
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 1));
	ASSERT_LE(0, try_ioctl(describe(own_layout()), UNWIND_INTERP_IOC_QUEUE, NULL));
	ASSERT_EQ(0, ioctl(rec.fd, PERF_EVENT_IOC_DEFERRED_INTERP, 1));
	ASSERT_TRUE(run_both() && got);

	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	ASSERT_TRUE(run_both());
	EXPECT_EQ(NULL, got);
}

static bool sleep_for_ever(void)
{
	void *pc;

	return syscall_at(&pc, SYS_ppoll, 0, 0, 0, 0);
}

TEST_F(interp, sleeping_thread_in_proc)
{
	pid_t child = fork();
	char dir[32], *text;

	if (!child) {
		close(self->queue);
		state.tid = gettid();
		_exit(run(&inner_frame, &inner_frame, sleep_for_ever));
	}
	ASSERT_TRUE(falls_asleep_in(child, SYS_ppoll));
	sprintf(dir, "/proc/%d", child);
	text = read_string(dir, "callchain");
	EXPECT_TRUE(text && strstr(text, "\ninterpreter 0x4d ") && strstr(text, " -2 1 3\n"));
	EXPECT_LT(0, read(self->queue, entries, sizeof(entries)));

	close(self->queue);
	text = read_string(dir, "callchain");
	EXPECT_TRUE(text && !strstr(text, "function"));
	kill(child, SIGKILL);
}

TEST(waits_for_a_layout_although_another_supplier_has_the_table)
{
	struct unwind_side_claim request;
	int first, second;
	pid_t subject;

	ASSERT_EQ(0, side_setup());
	first = supplier_new(UNWIND_SIDE_ALL);
	second = supplier_new(UNWIND_SIDE_REQUESTS);
	ASSERT_LE(0, try_ioctl(second, UNWIND_INTERP_IOC_QUEUE, NULL));
	subject = new_subject(0, CODE, ENTRY_PLAIN);
	ASSERT_EQ(0, supply(first, CODE) ?:
		     supplier_ioctl(second, UNWIND_SIDE_IOC_ATTACH, subject) ?:
		     let_wait(second, UNWIND_SIDE_MAX_WAIT_MS, 0));

	ASSERT_EQ(0, start_subject(&rec, subject, "syscalls/sys_enter_getppid"));
	EXPECT_TRUE(falls_into_d_state(subject));
	ASSERT_EQ(0, next_request(second, &request));
	/* The walk has not gone on to the caller's file. */
	EXPECT_FALSE(has_request(second));
	close(second);
	EXPECT_EQ(WHOLE, finish_subject(&rec, subject));
}

#define REFUSED(change) ({							\
	struct unwind_interp_layout layout = own_layout();			\
										\
	layout.change;								\
	describe(layout) == -EINVAL;						\
})

TEST(invalid_layouts)
{
	EXPECT_TRUE(REFUSED(reserved = 1));
	EXPECT_TRUE(REFUSED(texts[0].size = 0));
	EXPECT_TRUE(REFUSED(nr_lists = UNWIND_INTERP_MAX_LISTS + 1));
	EXPECT_TRUE(REFUSED(nr_strings = UNWIND_INTERP_MAX_STRINGS + 1));
	EXPECT_TRUE(REFUSED(place = UNWIND_INTERP_PLACE_BY_CODE + 1));
	EXPECT_TRUE(REFUSED(origin = UNWIND_INTERP_ORIGIN_TABLE + 1));
	EXPECT_TRUE(REFUSED(position.shift = 64));
	EXPECT_TRUE(REFUSED(function.flags = UNWIND_INTERP_OF_FRAME));
	EXPECT_TRUE(REFUSED(detail.offset = 4));
	EXPECT_TRUE(REFUSED(strings[0].nr_forms = 0));
	EXPECT_TRUE(REFUSED(strings[0].nr_forms = UNWIND_INTERP_MAX_FORMS + 1));
	EXPECT_TRUE(REFUSED(strings[0].forms[0].shift = 8));
}

TEST_HARNESS_MAIN
