// SPDX-License-Identifier: GPL-2.0
/* Asks for the stack of a thread that goes to sleep, and adds up the time by cookie. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "offcpu.h"

char LICENSE[] SEC("license") = "GPL";

struct task_struct {
	int	tgid;
	__u64	self_exec_id;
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

/* A kptr cannot be in a section that user space maps. */
static struct bpf_unwinder __kptr *kept SEC(".data.unwinder");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} stacks SEC(".maps");

/* By cookie.  User space takes each out when its thread has moved on. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct sleep);
	__uint(max_entries, 65536);
} sleeps SEC(".maps");

/* The cookie under which each thread last went to sleep */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u64);
} cookies SEC(".maps");

/* With no @target, all processes but this one. */
const volatile int target, self;
__u64 lost;

static __always_inline void keep(struct bpf_unwinder *unwinder)
{
	unwinder = bpf_kptr_xchg(&kept, unwinder);
	if (unwinder)
		bpf_unwinder_release(unwinder);
}

SEC("syscall")
int setup(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_unwinder_create(&stacks, 0);

	if (!unwinder)
		return -1;
	keep(unwinder);
	return 0;
}

/* Threads that are still asleep at the end would never deliver. */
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

static __always_inline void begin_sleep(struct task_struct *task)
{
	struct bpf_unwinder *unwinder = kept;
	__s64 cookie = unwinder ? bpf_unwind_request(unwinder) : -1;
	struct sleep *sleep, first = { .exec_id = task->self_exec_id };
	__u64 *last;

	/* A kernel thread has no user stack. */
	if (cookie < 0)
		return;
	last = bpf_task_storage_get(&cookies, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!last)
		return;
	*last = cookie;

	bpf_get_current_comm(first.comm, sizeof(first.comm));
	bpf_map_update_elem(&sleeps, last, &first, BPF_NOEXIST);
	sleep = bpf_map_lookup_elem(&sleeps, last);
	if (sleep)
		sleep->since_ns = bpf_ktime_get_ns();
}

static __always_inline void end_sleep(struct task_struct *task)
{
	__u64 *last = bpf_task_storage_get(&cookies, task, NULL, 0);
	struct sleep *sleep = last ? bpf_map_lookup_elem(&sleeps, last) : NULL;

	if (sleep && sleep->since_ns) {
		sleep->total_ns += bpf_ktime_get_ns() - sleep->since_ns;
		sleep->since_ns = 0;
	}
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int state)
{
	if (!preempt && state && (target ? prev->tgid == target : prev->tgid != self))
		begin_sleep(prev);
	end_sleep(next);
	return 0;
}
