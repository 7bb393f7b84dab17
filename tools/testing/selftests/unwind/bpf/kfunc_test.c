// SPDX-License-Identifier: GPL-2.0
/* Tests the kfuncs for user stacks.  No other program may be asking for stacks meanwhile. */
#include <bpf/bpf.h>
#include <linux/unwind_bpf.h>
#include <sched.h>
#include <sys/stat.h>

#include "../../kselftest_harness.h"
#include "../ftrace/tracefs.h"
#include "kfunc.skel.h"
#include "subject.h"

#define INSTANCE	TRACEFS "/instances/unwind-bpf"
#define TIMEOUT		180

#define ATTACH(name)	ASSERT_NE(NULL, attachment = bpf_program__attach(skel->progs.name))

static struct bpf_link *attachment;
static struct ring_buffer *ring;
static struct kfunc *skel;
static struct event *event;
static struct stack stack;

static int keep_record(void *context, void *data, size_t size)
{
	const struct bpf_unwind_record *record = data;

	if (size != sizeof(*record) + record->nr * sizeof(*record->ips))
		return -EBADMSG;
	stack.cookie = record->cookie;
	stack.pid = record->pid;
	stack.tid = record->tid;
	stack.status = record->status;
	stack.nr = record->nr;
	memcpy(stack.ips, record->ips, size - sizeof(*record));
	return 0;
}

static int run(struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, opts);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &opts) ?: (int)opts.retval;
}

/* Whether there is just one record, with the program's cookie and the event's stack. */
static bool has_arrived(void)
{
	return ring_buffer__consume(ring) == 1 && skel->bss->cookie > 0 &&
	       stack.cookie == skel->bss->cookie && stack.cookie == skel->bss->second_cookie &&
	       stack.tid == skel->bss->tid && has_all(event, stack.ips, stack.nr);
}

FIXTURE(kfunc) {
};

FIXTURE_SETUP(kfunc)
{
	skel = kfunc__open_and_load();
	ASSERT_NE(NULL, skel);
	skel->bss->tid = gettid();
	ring = ring_buffer__new(bpf_map__fd(skel->maps.ring), keep_record, NULL, NULL);
	ASSERT_EQ(0, run(skel->progs.setup));
	ASSERT_TRUE(load_library("chain.so"));

	event = mmap(NULL, sizeof(*event), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	*event = (struct event) { .nr = SYS_getppid, .arm = &skel->bss->armed };
}

FIXTURE_TEARDOWN_PARENT(kfunc)
{
	rmdir(INSTANCE);
}

TEST_F_TIMEOUT(kfunc, one_walk_serves_perf_ftrace_and_bpf, TIMEOUT)
{
	static struct stack perfs;
	static struct recorder rec;
	static struct trace trace;
	long walks;

	ASSERT_EQ(0, mkdir(INSTANCE, 0700));
	ASSERT_EQ(0, append_line(INSTANCE, "set_event_pid", "%d", gettid()));
	ASSERT_EQ(0, append_line(INSTANCE, "trace_options", "userstacktrace_delay"));
	ASSERT_EQ(0, append_line(INSTANCE, "events/syscalls/sys_enter_getppid/enable", "1"));
	ASSERT_EQ(0, recorder_open_trigger(&rec, 0));
	ATTACH(on_getppid);

	walks = read_counter("walks");
	ASSERT_TRUE(cause(event));
	EXPECT_EQ(walks + 1, read_counter("walks"));
	ASSERT_TRUE(has_arrived());
	EXPECT_EQ(getpid(), stack.pid);
	ASSERT_EQ(0, recorder_next_stack(&rec, &perfs));
	ASSERT_EQ(0, trace_read(INSTANCE, &trace));

	for (const struct stack *other = &perfs; other;
	     other = other == &perfs ? &trace.stack : NULL) {
		EXPECT_EQ(stack.cookie, other->cookie);
		ASSERT_EQ(stack.nr, other->nr);
		EXPECT_EQ(0, memcmp(stack.ips, other->ips, stack.nr * sizeof(*stack.ips)));
	}
	EXPECT_EQ(perfs.status, stack.status);
}

TEST_F_TIMEOUT(kfunc, evicted_table, TIMEOUT)
{
	ATTACH(on_getppid);
	event->evict = true;
	ASSERT_TRUE(cause(event));
	EXPECT_TRUE(has_arrived());
}

TEST_F_TIMEOUT(kfunc, depth_and_kind_of_map, TIMEOUT)
{
	EXPECT_EQ(-1, run(skel->progs.setup_with_an_array));
	skel->bss->depth = MAX_DEPTH + 1;
	EXPECT_EQ(-1, run(skel->progs.setup));
	skel->bss->depth = 3;
	ASSERT_EQ(0, run(skel->progs.setup));

	ATTACH(on_getppid);
	ASSERT_TRUE(cause(event));
	event->depth = 3;
	EXPECT_TRUE(has_arrived());
	EXPECT_EQ(3, stack.nr);
	EXPECT_EQ(UNWIND_USER_END_DEPTH, stack.status);
}

TEST_F_TIMEOUT(kfunc, stack_is_cut_to_fit_the_ring_buffer, TIMEOUT)
{
	int size = bpf_map__max_entries(skel->maps.ring);

	ATTACH(on_getppid);
	ASSERT_TRUE(cause_below(event, size / 8));
	EXPECT_TRUE(has_arrived());
	EXPECT_LT(size / 8 - 8, stack.nr);
	EXPECT_EQ(UNWIND_USER_END_DEPTH, stack.status);
}

TEST_F_TIMEOUT(kfunc, full_ring_buffer_is_counted, TIMEOUT)
{
	ATTACH(on_getppid);
	for (int i = 0; i < 100; i++)
		ASSERT_TRUE(cause(event));
	/*
	 * The BPF program reads the count of lost stacks before the stack of its own event is
	 * lost, so its last reading covers only 99 of the 100 events.
	 */
	EXPECT_EQ(99 - ring_buffer__consume(ring), skel->bss->lost);
	EXPECT_LT(0, skel->bss->lost);
}

static bool cause_nmi(struct bpf_program *program)
{
	return bpf_program__attach_perf_event(program, open_event_in_getcpu(event, 0)) &&
	       cause(event);
}

TEST_F_TIMEOUT(kfunc, in_nmi_context, TIMEOUT)
{
	ASSERT_TRUE(cause_nmi(skel->progs.on_event));
	EXPECT_TRUE(has_arrived());
}

/* Waits for the map with this ID to be freed.  Returns false after 30 seconds. */
static bool is_freed(__u32 id)
{
	for (int i = 0, fd; i < 300; i++) {
		fd = bpf_map_get_fd_by_id(id);
		if (fd < 0)
			return true;
		close(fd);
		usleep(100000);
	}
	return false;
}

static __u32 ring_id(void)
{
	struct bpf_map_info info = {};
	__u32 size = sizeof(info);

	bpf_obj_get_info_by_fd(bpf_map__fd(skel->maps.ring), &info, &size);
	return info.id;
}

TEST_F_TIMEOUT(kfunc, released_in_nmi_context, TIMEOUT)
{
	ASSERT_TRUE(cause_nmi(skel->progs.request_and_release));
	EXPECT_LT(0, skel->bss->cookie);
	EXPECT_EQ(-1, run(skel->progs.collect));
}

/* Starts a child that has a pending request, and sleeps until *@pipe_fd is closed. */
static pid_t start_sleeper(int *pipe_fd)
{
	int fds[2], byte;
	pid_t child = pipe(fds) ? -1 : fork();

	if (!child) {
		/*
		 * The child must hold no reference to the maps, except to the program's
		 * variables.
		 */
		ring_buffer__free(ring);
		dup2(fds[0], 0);
		close_range(3, ~0U, 0);
		skel->bss->tid = gettid();
		*event = (struct event) { SYS_read, { 0, (long)&byte, 1 }, &skel->bss->armed };
		_exit(!load_library("chain.so") || !cause(event));
	}
	*pipe_fd = fds[1];
	for (int i = 0; i < 600 && !skel->bss->second_cookie; i++)
		usleep(100000);
	return falls_asleep_in(child, SYS_read) ? child : -1;
}

TEST_F_TIMEOUT(kfunc, sleeper_delivers_when_it_wakes, TIMEOUT)
{
	pid_t child;
	int fd;

	ATTACH(on_sleep);
	child = start_sleeper(&fd);
	EXPECT_EQ(0, ring_buffer__consume(ring));
	close(fd);
	ASSERT_EQ(0, wait_status(child));
	EXPECT_TRUE(has_arrived());
}

TEST_F_TIMEOUT(kfunc, sleeper_is_collected, TIMEOUT)
{
	pid_t child;
	int fd;

	ATTACH(on_sleep);
	child = start_sleeper(&fd);
	ASSERT_EQ(0, run(skel->progs.collect));
	EXPECT_TRUE(has_arrived());
	close(fd);
	ASSERT_EQ(0, wait_status(child));
	EXPECT_EQ(0, ring_buffer__consume(ring));
}

TEST_F_TIMEOUT(kfunc, unloaded_with_a_request_in_flight, TIMEOUT)
{
	__u32 id = ring_id();
	pid_t child;
	int fd;

	ATTACH(on_sleep);
	child = start_sleeper(&fd);
	ASSERT_LT(0, skel->bss->cookie);
	ring_buffer__free(ring);
	bpf_link__destroy(attachment);
	kfunc__destroy(skel);
	EXPECT_TRUE(is_freed(id));
	close(fd);
	EXPECT_EQ(0, wait_status(child));
}

#define RECORD_SIZE(frames)	(sizeof(struct bpf_unwind_record) + 8 * (frames))

/* On arm64, a walk that has followed a frame record can go on only to another. */
static __with_fp int cause_in_child(void *unused)
{
	skel->bss->tid = gettid();
	return !cause(event);
}

/*
 * Makes the event happen, with room for @frames frames, and returns whether the immediate walk
 * gave a record.  The event happens in a child of clone().  The C library has no table, but
 * there its only frame is the outermost one, so the stack can be whole.
 */
static bool walks_immediately(int frames)
{
	static char child_stack[1 << 18] __attribute__((__aligned__(16)));

	skel->bss->room = RECORD_SIZE(frames);
	return !wait_status(clone(cause_in_child, child_stack + sizeof(child_stack),
				  CLONE_VM | CLONE_VFORK | SIGCHLD, NULL)) &&
	       !skel->bss->armed && !keep_record(NULL, skel->bss->record, skel->bss->size);
}

TEST_F_TIMEOUT(kfunc, whole_in_an_immediate_walk, TIMEOUT)
{
	ATTACH(walk_immediately);
	ASSERT_TRUE(walks_immediately(50));
	EXPECT_TRUE(has_all(event, stack.ips, stack.nr));
	EXPECT_EQ(event->depth, stack.nr);
	EXPECT_EQ(UNWIND_USER_END_OUTERMOST, stack.status);
	EXPECT_EQ(0, stack.cookie);
	EXPECT_EQ(skel->bss->tid, stack.tid);
	EXPECT_EQ(skel->bss->tid, stack.pid);
}

TEST_F_TIMEOUT(kfunc, guessed_or_cut_in_an_immediate_walk, TIMEOUT)
{
	ATTACH(walk_immediately);
	event->evict = true;
	ASSERT_TRUE(walks_immediately(50));
	EXPECT_TRUE(has_none_wrong(event, stack.ips, stack.nr));
	EXPECT_GT(event->depth, stack.nr);
	if (HAS_FRAME_POINTERS) {
		EXPECT_EQ(UNWIND_USER_END_OUTERMOST | UNWIND_USER_STATUS_GUESSED, stack.status);
	} else {
		EXPECT_NE(UNWIND_USER_END_OUTERMOST, stack_end(&stack));
		EXPECT_EQ(2, stack.nr);
	}

	/* Now the rules are cached. */
	ASSERT_TRUE(walks_immediately(50));
	EXPECT_TRUE(has_all(event, stack.ips, stack.nr));
	EXPECT_EQ(UNWIND_USER_END_OUTERMOST, stack.status);
}

TEST_F_TIMEOUT(kfunc, cut_to_the_buffer_in_an_immediate_walk, TIMEOUT)
{
	ATTACH(walk_immediately);
	ASSERT_TRUE(walks_immediately(3));
	event->depth = 3;
	EXPECT_TRUE(has_all(event, stack.ips, stack.nr));
	EXPECT_EQ(3, stack.nr);
	EXPECT_EQ(UNWIND_USER_END_DEPTH, stack.status);
	EXPECT_EQ(0, skel->bss->record[RECORD_SIZE(3) / 8]);
}

TEST_F_TIMEOUT(kfunc, bad_buffer_in_an_immediate_walk, TIMEOUT)
{
	ATTACH(walk_immediately);
	skel->bss->room = RECORD_SIZE(1) - 1;
	ASSERT_TRUE(cause(event));
	EXPECT_EQ(-EINVAL, skel->bss->size);

	skel->bss->room = RECORD_SIZE(1);
	ASSERT_TRUE(cause(event));
	EXPECT_EQ(RECORD_SIZE(1), skel->bss->size);

	skel->bss->offset = 4;
	ASSERT_TRUE(cause(event));
	EXPECT_EQ(-EINVAL, skel->bss->size);
}

FIXTURE(refused) {
};

FIXTURE_VARIANT(refused) {
	const char *program;
	const char *message;
	/* The verifier's words have changed over time. */
	const char *newer_message;
};

#define REFUSED(name, ...)	FIXTURE_VARIANT_ADD(refused, name) { #name, __VA_ARGS__ }

REFUSED(leaks, "Unreleased reference");
REFUSED(uses_after_release, "must point to scalar", "is scalar expected STRUCT");
REFUSED(releases_what_the_map_owns, "must be referenced or trusted", "expects referenced");
REFUSED(passes_null, "Possibly NULL pointer");
REFUSED(forges, "must point to scalar", "is map_value expected STRUCT");
REFUSED(creates_in_a_tracepoint, "bpf_unwinder_create is not allowed");
REFUSED(collects_in_a_tracepoint, "bpf_unwind_collect is not allowed");
REFUSED(requests_for_a_packet, "bpf_unwind_request is not allowed");
REFUSED(walks_for_a_packet, "bpf_unwind_now is not allowed");
REFUSED(overstates_the_room, "memory, len pair leads to invalid memory access");
REFUSED(requests_outside_rcu, "must be a rcu pointer");

FIXTURE_SETUP(refused)
{
	libbpf_set_print(NULL);
}

FIXTURE_TEARDOWN(refused)
{
}

TEST_F_TIMEOUT(refused, by_the_verifier, TIMEOUT)
{
	struct bpf_program *program;
	static char log[1 << 16];

	skel = kfunc__open();
	ASSERT_NE(NULL, skel);
	bpf_object__for_each_program(program, skel->obj) {
		bpf_program__set_autoload(program,
					  !strcmp(bpf_program__name(program), variant->program));
		bpf_program__set_log_buf(program, log, sizeof(log));
	}
	EXPECT_NE(0, kfunc__load(skel));
	EXPECT_TRUE(strstr(log, variant->message) ||
		    (variant->newer_message && strstr(log, variant->newer_message)))
		TH_LOG("%s", log);
}

TEST_HARNESS_MAIN
