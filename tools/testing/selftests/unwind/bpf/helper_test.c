// SPDX-License-Identifier: GPL-2.0
/* bpf_get_stack() and bpf_get_stackid(), on code that has no frame pointers. */
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "../../kselftest_harness.h"
#include "helper.skel.h"
#include "subject.h"

static struct event event;
static struct helper *skel;

#define ATTACH(name)	ASSERT_NE(NULL, bpf_program__attach(skel->progs.name))

FIXTURE(helper) {
};

FIXTURE_SETUP(helper)
{
	skel = helper__open_and_load();
	ASSERT_NE(NULL, skel);
	skel->bss->tid = gettid();
	event = (struct event) { .nr = SYS_getppid, .arm = &skel->bss->armed };
	ASSERT_TRUE(load_library("chain.so"));
}

FIXTURE_TEARDOWN_PARENT(helper)
{
	EXPECT_EQ(0, write_sysctl("unwind_user_bpf", 1));
}

static long nr_frames(void)
{
	return skel->bss->size / 8;
}

/* @marks is how many words come before the frames. */
static bool both_have_all_after(int marks)
{
	__u64 ips[ARRAY_SIZE(skel->bss->ips)];
	__u32 id;

	if (!cause(&event) || skel->bss->armed ||
	    !has_all(&event, skel->bss->ips + marks, nr_frames() - marks))
		return false;
	id = skel->bss->id;
	return !bpf_map_lookup_elem(bpf_map__fd(skel->maps.stacks), &id, ips) &&
	       !memcmp(ips, skel->bss->ips, sizeof(ips));
}

static bool both_helpers_have_all(void)
{
	return both_have_all_after(0);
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
	EXPECT_TRUE(both_have_all_after(1));
	EXPECT_EQ(PERF_CONTEXT_USER, skel->bss->ips[0]);
	EXPECT_EQ(PERF_CONTEXT_KERNEL, skel->bss->kernel_ips[0][0]);
	EXPECT_EQ(0, memcmp(skel->bss->kernel_ips[0], skel->bss->kernel_ips[1],
			    sizeof(skel->bss->kernel_ips[0])));
}

#ifdef __x86_64__
/* The first asks for a deferred walk by irq_work.  Until then, each locks a VMA. */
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

/* The frame pointer of a caller is in its register, and must not be followed. */
TEST_F(helper, evicted_table_cuts_one_stack_short)
{
	ATTACH(on_getppid);
	event.evict = true;
	ASSERT_TRUE(cause(&event));
	EXPECT_TRUE(has_only_some(&event, skel->bss->ips, nr_frames()));

	/* Now the rules are cached. */
	EXPECT_TRUE(both_helpers_have_all());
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
/* Until the probe is handled, the pc is past the trampoline's breakpoint. */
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

/* Locks the VMAs for writing, voids the cache, and takes the table away. */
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
		ASSERT_TRUE((nr_frames() < event.depth ? has_only_some : has_all)
			    (&event, skel->bss->ips, nr_frames()));
	}
	race_over = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

TEST_HARNESS_MAIN
