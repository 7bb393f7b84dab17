// SPDX-License-Identifier: GPL-2.0
/* bpf_get_stack() and bpf_get_stackid(), on code that has no frame pointers. */
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../../kselftest_harness.h"
#include "helper.skel.h"
#include "subject.h"

static struct event event;
static struct helper *skel;

#define ATTACH(name)	ASSERT_NE(NULL, bpf_program__attach(skel->progs.name))

static bool set_up(void)
{
	skel = helper__open();
	if (!skel ||
	    bpf_map__set_value_size(skel->maps.stacks, 8 * read_sysctl("perf_event_max_stack")) ||
	    helper__load(skel))
		return false;
	skel->bss->tid = gettid();
	event = (struct event) { .nr = SYS_getppid, .arm = &skel->bss->armed };
	return load_library("chain.so");
}

FIXTURE(helper) {
};

FIXTURE_SETUP(helper)
{
	ASSERT_TRUE(set_up());
}

FIXTURE_TEARDOWN_PARENT(helper)
{
	EXPECT_EQ(0, write_sysctl("unwind_user_bpf", 1));
}

static long nr_frames(void)
{
	return skel->bss->size / 8;
}

/* Whether both helpers gave the whole stack, after @marks context markers. */
static bool both_had_all_after(int marks)
{
	__u64 ips[ARRAY_SIZE(skel->bss->ips)] = {};
	__u32 id = skel->bss->id;

	if (skel->bss->armed || !has_all(&event, skel->bss->ips + marks, nr_frames() - marks))
		return false;
	return !bpf_map_lookup_elem(bpf_map__fd(skel->maps.stacks), &id, ips) &&
	       !memcmp(ips, skel->bss->ips, sizeof(ips));
}

static bool both_helpers_have_all(void)
{
	return cause(&event) && both_had_all_after(0);
}

TEST_F(helper, first_event_and_later_ones)
{
	long searches;

	ATTACH(on_getppid);
	for (int i = 0; i < 4; i++) {
		searches = read_counter("searches");
		EXPECT_TRUE(both_helpers_have_all());
	}
	EXPECT_EQ(searches, read_counter("searches"));
}

TEST_F(helper, skips_frames)
{
	ATTACH(on_getppid);
	skel->bss->skip = 2;
	ASSERT_TRUE(cause(&event));
	event.depth -= 2;
	memmove(event.ips, event.ips + 2, event.depth * sizeof(*event.ips));
	EXPECT_TRUE(has_all(&event, skel->bss->ips, nr_frames()));
}

TEST_F(helper, build_ids)
{
	const struct bpf_stack_build_id *frames = skel->bss->build_ids;
	Dl_info info;

	ATTACH(on_getppid);
	ASSERT_TRUE(cause(&event));
	ASSERT_LE(event.depth, skel->bss->build_id_size / (long)sizeof(*frames));
	for (int i = 0; i < event.depth; i++) {
		ASSERT_NE(0, dladdr(event.ips[i], &info));
		EXPECT_EQ(BPF_STACK_BUILD_ID_VALID, frames[i].status);
		EXPECT_EQ(event.ips[i] - info.dli_fbase, frames[i].offset);
	}
	EXPECT_NE(0, memcmp(frames[0].build_id, frames[1].build_id, BPF_BUILD_ID_SIZE));
}

TEST_F(helper, under_the_schedulers_lock)
{
	static const struct timespec pause = { .tv_nsec = 100000000 };

	ATTACH(on_sleep);
	event.nr = SYS_nanosleep;
	event.args[0] = (long)&pause;
	EXPECT_TRUE(both_helpers_have_all());
}

TEST_F(helper, under_mmap_lock)
{
	const long args[] = { 0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0 };

	ATTACH(under_mmap_lock);
	event.nr = SYS_mmap;
#ifdef MMAP_ARGS_IN_MEMORY
	event.args[0] = (long)args;
#else
	memcpy(event.args, args, sizeof(args));
#endif
	EXPECT_TRUE(both_helpers_have_all());
}

static bool break_in_getcpu(struct bpf_program *program, __u64 sample_type)
{
	return bpf_program__attach_perf_event(program, open_event_in_getcpu(&event, sample_type));
}

TEST_F(helper, in_nmi_context)
{
	ASSERT_TRUE(break_in_getcpu(skel->progs.on_event, 0));
	EXPECT_TRUE(both_helpers_have_all());
}

TEST_F(helper, samples_own_callchain_is_left_alone)
{
	ASSERT_TRUE(break_in_getcpu(skel->progs.between_kernel_stacks, PERF_SAMPLE_CALLCHAIN));
	ASSERT_TRUE(cause(&event));
	EXPECT_TRUE(both_had_all_after(1));
	EXPECT_EQ(PERF_CONTEXT_USER, skel->bss->ips[0]);
	EXPECT_EQ(PERF_CONTEXT_KERNEL, skel->bss->kernel_ips[0][0]);
	EXPECT_EQ(0, memcmp(skel->bss->kernel_ips[0], skel->bss->kernel_ips[1],
			    sizeof(skel->bss->kernel_ips[0])));
}

#ifdef __x86_64__
/*
 * Tests that a BPF program which takes a stack after each irq_work does not loop.  With the
 * table evicted, the first immediate walk raises an irq_work to ask for a deferred walk.  Until
 * the deferred walk has run, each immediate walk locks a VMA, and unlocking the VMA must not
 * keep raising new irq_works.
 */
TEST_F(helper, a_walk_does_not_cause_the_next)
{
	ATTACH(after_irq_work);
	ASSERT_TRUE(break_in_getcpu(skel->progs.on_event, 0));
	event.evict = true;
	ASSERT_TRUE(cause(&event));
	EXPECT_LT(0, skel->bss->irq_works);
	EXPECT_GT(100, skel->bss->irq_works);
}
#endif

static bool uprobe_has_all(struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_uprobe_opts, opts, .func_name = "probed");

	if (!bpf_program__attach_uprobe_opts(program, 0, "/proc/self/exe", 0, &opts) ||
	    !cause(&event) || skel->bss->ips[0] != (__u64)probed)
		return false;
	event.ips[0] = (void *)skel->bss->ips[1];
	return has_all(&event, skel->bss->ips + 1, nr_frames() - 1);
}

TEST_F(helper, uprobe)
{
	EXPECT_TRUE(uprobe_has_all(skel->progs.on_uprobe));
}

TEST_F(helper, sleepable_uprobe_reads_the_table_in)
{
	event.evict = true;
	EXPECT_TRUE(uprobe_has_all(skel->progs.on_uprobe_sleepable));
}

/*
 * With the library's table evicted, the first stack follows frame pointers through the library,
 * and so lacks the functions that have none.  The next stack is whole.
 */
TEST_F(helper, evicted_table_costs_one_stack_some_frames)
{
	ATTACH(on_getppid);
	event.evict = true;
	ASSERT_TRUE(cause(&event));
	EXPECT_EQ((__u64)event.ips[1], skel->bss->ips[1]);
	EXPECT_NE((__u64)event.ips[2], skel->bss->ips[2]);
#if HAS_FRAME_POINTERS
	EXPECT_EQ((__u64)event.ips[4], skel->bss->ips[2]);
#endif
#ifdef __aarch64__
	/* A frame record does not give the stack pointer, so only more records can follow it. */
	EXPECT_TRUE(has_none_wrong(&event, skel->bss->ips, 4));
#else
	EXPECT_TRUE(has_none_wrong(&event, skel->bss->ips, nr_frames()));
#endif
#ifdef __x86_64__
	EXPECT_NE(NULL, memmem(skel->bss->ips, skel->bss->size, &event.ips[event.depth - 1], 8));
#endif

	/* Now the rules are cached. */
	EXPECT_TRUE(both_helpers_have_all());
}

static void go_on_in_a_child(void)
{
	pid_t child = fork();

	if (child)
		wait_status(child);
	else
		skel->bss->tid = gettid();
}

static void end_the_child(void)
{
	if (skel->bss->tid == gettid())
		_exit(0);
}

/*
 * The stack must be whole in a new child that has not yet touched its stack's pages.  s390 has
 * no accessed bit in hardware, so the first access to each inherited page faults.
 */
TEST_F(helper, stack_that_is_untouched_since_fork)
{
	ATTACH(on_getppid);
	event.before = go_on_in_a_child;
	event.after = end_the_child;
	ASSERT_TRUE(cause_below(&event, 100));
	EXPECT_NE(gettid(), skel->bss->tid);
	EXPECT_TRUE(has_all(&event, skel->bss->ips, nr_frames()));
}

#if HAS_FRAME_POINTERS
TEST_F(helper, evicted_table_of_code_with_frame_pointers)
{
	ASSERT_TRUE(load_library("chain-fp.so"));
	ATTACH(on_getppid);
	event.evict = true;
	EXPECT_TRUE(both_helpers_have_all());
}
#endif

#ifdef HAS_BACK_CHAIN
/* With no tables, the helpers give what perf's walker does, as they always have. */
TEST_F(helper, back_chain)
{
	void *library = dlopen(beside_program("chain-back.so"), RTLD_NOW);
	int (*chain)(pid_t (*callback)(void)) = dlsym(library, "chain");
	__u64 ips[2][5];

	ASSERT_NE(NULL, chain);
	ATTACH(on_getppid);
	for (int on = 0; on < 2; on++) {
		ASSERT_EQ(0, write_sysctl("unwind_user_bpf", on));
		skel->bss->armed = 1;
		chain(getppid);
		ASSERT_LE(ARRAY_SIZE(ips[on]), nr_frames());
		memcpy(ips[on], skel->bss->ips, sizeof(ips[on]));
	}
	EXPECT_EQ(0, memcmp(ips[0], ips[1], sizeof(ips[0])));
}
#endif

#ifdef URETPROBE_CALLS_NOTIFIER
/*
 * The stack must be whole inside the trap that a uretprobe causes.  Until the kernel has
 * handled the probe, the pc is just past the breakpoint in the uretprobe trampoline.
 */
TEST_F(helper, in_a_uretprobes_trap)
{
	LIBBPF_OPTS(bpf_uprobe_opts, opts, .func_name = "probed", .retprobe = true);

	ATTACH(on_trap);
	ASSERT_NE(NULL, bpf_program__attach_uprobe_opts(skel->progs.disarm, 0, "/proc/self/exe", 0,
							&opts));
	ASSERT_TRUE(cause(&event));
	event.ips[0] = (void *)skel->bss->ips[0];
	EXPECT_TRUE(has_all(&event, skel->bss->ips, nr_frames()));
}
#endif

TEST_F(helper, switched_off)
{
	long walks = read_counter("immediate");

	ATTACH(on_getppid);
	ASSERT_EQ(0, write_sysctl("unwind_user_bpf", 0));
	ASSERT_TRUE(cause(&event));
	EXPECT_EQ(walks, read_counter("immediate"));
	EXPECT_EQ((__u64)event.ips[0], skel->bss->ips[0]);
#if HAS_FRAME_POINTERS
	/* Frame pointers skip the two functions that have none. */
	EXPECT_EQ((__u64)event.ips[1], skel->bss->ips[1]);
	EXPECT_EQ((__u64)event.ips[4], skel->bss->ips[2]);
#endif
}

static atomic_bool race_over;

/* Keeps locking the VMAs for writing, invalidating the rule cache and evicting the table. */
static void *disturb(void *arg)
{
	int fd = open(beside_program("chain.so"), O_RDONLY);

	while (!race_over) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		wait_status(child);
		write_sysctl("unwind_user_discovery", 1);
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	}
	return NULL;
}

TEST_F_TIMEOUT(helper, never_wrong_in_a_race, 120)
{
	pthread_t thread;

	ATTACH(on_getppid);
	ASSERT_EQ(0, pthread_create(&thread, NULL, disturb, NULL));
	for (int i = 0; i < 1000; i++) {
		ASSERT_TRUE(cause(&event));
		ASSERT_TRUE(has_none_wrong(&event, skel->bss->ips, nr_frames()));
	}
	race_over = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

/*
 * Sets perf_event_max_stack, retrying for a minute.  The sysctl cannot change while stack maps
 * exist, and the previous test's maps take a while to be freed.
 */
static int set_max_stack(int frames)
{
	int err = -EBUSY;

	for (int i = 0; i < 600 && err == -EBUSY; i++) {
		usleep(i ? 100000 : 0);
		err = write_sysctl("perf_event_max_stack", frames);
	}
	return err;
}

FIXTURE(deep) {
};

FIXTURE_SETUP(deep)
{
	ASSERT_EQ(0, set_max_stack(ARRAY_SIZE(event.ips)));
}

FIXTURE_TEARDOWN_PARENT(deep)
{
	EXPECT_EQ(0, set_max_stack(PERF_MAX_STACK_DEPTH));
}

TEST_F_TIMEOUT(deep, beside_a_samples_callchain, 180)
{
	ASSERT_TRUE(set_up());
	ASSERT_TRUE(break_in_getcpu(skel->progs.on_event, PERF_SAMPLE_CALLCHAIN));
	ASSERT_TRUE(cause_below(&event, 200));
	EXPECT_LT(200, event.depth);
	EXPECT_TRUE(both_had_all_after(1));
}

FIXTURE(time_critical) {
};

FIXTURE_VARIANT(time_critical) {
	bool real_time;
	int locks;
};

FIXTURE_VARIANT_ADD(time_critical, real_time_and_locked) { true, MCL_CURRENT | MCL_FUTURE };
FIXTURE_VARIANT_ADD(time_critical, real_time) { true };
FIXTURE_VARIANT_ADD(time_critical, locked) { false, MCL_CURRENT };

FIXTURE_SETUP(time_critical)
{
	ASSERT_TRUE(set_up());
	ATTACH(on_getppid);
	if (variant->locks)
		ASSERT_EQ(0, mlockall(variant->locks));
	if (variant->real_time)
		ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
}

FIXTURE_TEARDOWN(time_critical)
{
}

static long sleeps;

/* Call this twice, with @sleeps at 0.  @sleeps is then how often the thread slept in between. */
static void count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	sleeps = usage.ru_nvcsw - sleeps;
}

TEST_F_TIMEOUT(time_critical, never_sleeps_for_a_table, 120)
{
	event.before = count_sleeps;
	event.after = count_sleeps;
	event.evict = true;

	/* The readahead worker must read the table in, so that a later stack is whole. */
	for (int i = 0; i < 300; i++) {
		sleeps = 0;
		ASSERT_TRUE(cause(&event));
		ASSERT_EQ(0, sleeps);
		if (skel->bss->ips[2] == (__u64)event.ips[2])
			break;
		event.evict = false;
		usleep(100000);
	}
	EXPECT_FALSE(event.evict);
	EXPECT_TRUE(both_had_all_after(0));
}

TEST_HARNESS_MAIN
