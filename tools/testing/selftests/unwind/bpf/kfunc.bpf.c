// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that call the kfuncs for user stacks.  A "?" in a section's name stops libbpf from
 * loading the program by default.  The verifier must refuse each such program.
 */
#include "programs.h"

struct bpf_unwinder {
	struct {
		__s64 counter;
	} lost;
} __attribute__((__preserve_access_index__));

struct bpf_unwinder *bpf_unwinder_create(void *ring, __u32 depth) __ksym;
void bpf_unwinder_release(struct bpf_unwinder *unwinder) __ksym;
__s64 bpf_unwind_request(struct bpf_unwinder *unwinder) __ksym;
int bpf_unwind_collect(struct bpf_unwinder *unwinder) __ksym;
int bpf_unwind_now(void *record, __u32 size) __ksym;

/* A kptr cannot be in a section that user space maps. */
static struct bpf_unwinder __kptr *kept SEC(".data.unwinder");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, int);
	__type(value, int);
	__uint(max_entries, 1);
} array SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

__u32 depth;
/* The test sets armed.  The next event clears it, and fills in the results below. */
int armed;
__s64 cookie, second_cookie, lost;

/* Puts @unwinder in the map, in place of any other. */
static __always_inline int keep(struct bpf_unwinder *unwinder)
{
	unwinder = bpf_kptr_xchg(&kept, unwinder);
	if (unwinder)
		bpf_unwinder_release(unwinder);
	return 0;
}

SEC("syscall")
int setup(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_unwinder_create(&ring, depth);

	return unwinder ? keep(unwinder) : -1;
}

SEC("syscall")
int setup_with_an_array(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_unwinder_create(&array, 0);

	return unwinder ? keep(unwinder) : -1;
}

SEC("syscall")
int collect(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_kptr_xchg(&kept, NULL);
	int err;

	if (!unwinder)
		return -1;
	err = bpf_unwind_collect(unwinder);
	keep(unwinder);
	return err;
}

static __always_inline int request(void)
{
	struct bpf_unwinder *unwinder = kept;

	if (!is_subject() || !armed || !unwinder)
		return 0;
	armed = 0;
	cookie = bpf_unwind_request(unwinder);
	second_cookie = bpf_unwind_request(unwinder);
	lost = unwinder->lost.counter;
	return 0;
}

SEC("tp/syscalls/sys_enter_getppid")
int on_getppid(void *ctx)
{
	request();
	/* If the program returned 0, perf would not see the event. */
	return 1;
}

SEC("raw_tp/sched_switch")
int on_sleep(struct bpf_raw_tracepoint_args *ctx)
{
	return ctx->args[0] || !ctx->args[3] ? 0 : request();
}

SEC("perf_event")
int on_event(void *ctx)
{
	return request();
}

SEC("perf_event")
int request_and_release(void *ctx)
{
	request();
	return keep(NULL);
}

/* bpf_unwind_now() writes its record here, in the @room bytes that start at byte @offset. */
__u64 record[128];
__u32 room, offset;
long size;

SEC("tp/syscalls/sys_enter_getppid")
int walk_immediately(void *ctx)
{
	if (!is_subject() || !armed)
		return 0;
	armed = 0;
	size = bpf_unwind_now((char *)record + (offset & 7), room & 511);
	return 0;
}

SEC("?tp")
int overstates_the_room(void *ctx)
{
	__u64 small[8] = {};

	return bpf_unwind_now(small, 2 * sizeof(small));
}

SEC("?socket")
int walks_for_a_packet(void *ctx)
{
	return bpf_unwind_now(record, sizeof(record));
}

SEC("?syscall")
int leaks(void *ctx)
{
	return !bpf_unwinder_create(&ring, 0);
}

SEC("?syscall")
int uses_after_release(void *ctx)
{
	struct bpf_unwinder *unwinder = bpf_unwinder_create(&ring, 0);

	if (!unwinder)
		return 0;
	bpf_unwinder_release(unwinder);
	return bpf_unwind_collect(unwinder);
}

SEC("?tp")
int releases_what_the_map_owns(void *ctx)
{
	struct bpf_unwinder *unwinder = kept;

	if (unwinder)
		bpf_unwinder_release(unwinder);
	return 0;
}

SEC("?tp")
int passes_null(void *ctx)
{
	return bpf_unwind_request(kept);
}

SEC("?tp")
int forges(void *ctx)
{
	return bpf_unwind_request((void *)&cookie);
}

SEC("?tp")
int creates_in_a_tracepoint(void *ctx)
{
	return keep(bpf_unwinder_create(&ring, 0));
}

SEC("?tp")
int collects_in_a_tracepoint(void *ctx)
{
	struct bpf_unwinder *unwinder = kept;

	return unwinder ? bpf_unwind_collect(unwinder) : 0;
}

SEC("?socket")
int requests_for_a_packet(void *ctx)
{
	struct bpf_unwinder *unwinder = kept;

	return unwinder ? bpf_unwind_request(unwinder) : 0;
}

SEC("?uprobe.s")
int requests_outside_rcu(void *ctx)
{
	return request();
}
