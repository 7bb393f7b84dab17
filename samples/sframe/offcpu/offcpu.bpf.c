// SPDX-License-Identifier: GPL-2.0
/* Requests the user stack of each thread that goes to sleep.  offcpu.c prints the stacks. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "GPL";

/* libbpf finds the offsets of these fields in the kernel's BTF. */
struct task_struct {
	int	tgid;
} __attribute__((__preserve_access_index__));

struct bpf_unwinder {
	struct {
		__s64 counter;
	} lost;
} __attribute__((__preserve_access_index__));

struct bpf_unwinder *bpf_unwinder_create(void *ring, __u32 depth) __ksym;
void bpf_unwinder_release(struct bpf_unwinder *unwinder) __ksym;
__s64 bpf_unwind_request(struct bpf_unwinder *unwinder) __ksym;
int bpf_unwind_collect(struct bpf_unwinder *unwinder) __ksym;

/*
 * The unwinder object, through which this program requests stacks.  It has its own section,
 * since user space maps .data and must not see a kernel pointer (kptr).
 */
static struct bpf_unwinder __kptr *kept SEC(".data.unwinder");

/* The kernel writes a struct bpf_unwind_record here for each cookie that was requested. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} stacks SEC(".maps");

/* Maps a cookie to the time at which its thread first went to sleep. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u64);
	__uint(max_entries, 65536);
} sleeps SEC(".maps");

/* The process to trace.  If @target is 0, all are traced except @self, which is offcpu. */
const volatile int target, self;
/* The number of stacks for which the ring buffer had no room */
__u64 lost;

/* Stores @unwinder in @kept.  The verifier demands that the old value be released. */
static __always_inline void keep(struct bpf_unwinder *unwinder)
{
	unwinder = bpf_kptr_xchg(&kept, unwinder);
	if (unwinder)
		bpf_unwinder_release(unwinder);
}

/* User space runs this once, before it attaches on_switch(). */
SEC("syscall")
int setup(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_unwinder_create(&stacks, 0);

	if (!unwinder)
		return -1;
	keep(unwinder);
	return 0;
}

/*
 * A thread delivers its stack when it returns to user space.  User space runs this at the end,
 * to get the stacks of the threads that are still asleep.
 */
SEC("syscall")
int collect(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_kptr_xchg(&kept, NULL);
	int err;

	if (!unwinder)
		return -1;
	err = bpf_unwind_collect(unwinder);
	lost = unwinder->lost.counter;
	keep(unwinder);
	return err;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int state)
{
	struct bpf_unwinder *unwinder = kept;
	__u64 now = bpf_ktime_get_ns();
	__s64 cookie;

	if (!unwinder || preempt || !state || (target ? prev->tgid != target : prev->tgid == self))
		return 0;

	/* This fails for a kernel thread, which has no user stack. */
	cookie = bpf_unwind_request(unwinder);
	/* All sleeps within one system call get the same cookie.  Keep the time of the first. */
	if (cookie > 0)
		bpf_map_update_elem(&sleeps, &cookie, &now, BPF_NOEXIST);
	return 0;
}
