// SPDX-License-Identifier: GPL-2.0
/* Deferred user stacks for BPF programs: the kfuncs of Documentation/bpf/user-stacks.rst. */
#include <linux/bpf.h>
#include <linux/bpf_verifier.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_immediate.h>
#include <linux/unwind_remote.h>
#include <linux/workqueue.h>
#include <uapi/linux/unwind_bpf.h>

/**
 * struct bpf_unwinder - a tracer that writes stacks to a ring buffer map
 * @lost: The number of stacks dropped because @ring was full.  Programs may read it.
 * @ring: The ring buffer map.  The unwinder holds a reference to the map.
 * @tracer: Makes the requests.  It is registered for as long as the unwinder lives.
 * @release: Queues @teardown.  A map can drop its kptr in any context, even in one in
 *	which work cannot be queued.
 * @teardown: Waits for an RCU grace period, and then frees the unwinder.
 */
struct bpf_unwinder {
	atomic64_t		lost;
	struct bpf_map		*ring;
	struct unwind_tracer	tracer;
	struct irq_work		release;
	struct work_struct	teardown;
};

/* The functions in ringbuf.c are static, so they are called through their helper prototypes. */
static void *ring_reserve(struct bpf_map *ring, size_t size)
{
	void *record;

	/*
	 * A kprobe or perf program that interrupted the reservation could deadlock on the
	 * ring buffer's lock, so keep such programs from running.  That affects the whole
	 * CPU: with preemption on, another task's programs would be skipped as well.
	 */
	preempt_disable();
	bpf_disable_instrumentation();
	record = (void *)bpf_ringbuf_reserve_proto.func((long)ring, size, 0, 0, 0);
	bpf_enable_instrumentation();
	preempt_enable();
	return record;
}

static void ring_submit(void *record)
{
	bpf_ringbuf_submit_proto.func((long)record, 0, 0, 0, 0);
}

static int write_record(struct bpf_map *ring, const struct unwind_stack *stack)
{
	struct bpf_unwind_record *record = ring_reserve(ring, struct_size(record, ips, stack->nr));

	if (!record)
		return -ENOBUFS;
	record->cookie = stack->cookie;
	record->tid = stack->task->pid;
	record->pid = stack->task->tgid;
	record->status = unwind_stack_status(stack, stack->nr);
	record->nr = stack->nr;
	if (stack->nr)
		memcpy(record->ips, stack->ips, flex_array_size(record, ips, stack->nr));
	ring_submit(record);
	return 0;
}

/* A record with more frames than this would not fit even in an empty ring buffer. */
static u32 frames_that_fit(const struct bpf_map *ring)
{
	return (ring->max_entries - 1 - BPF_RINGBUF_HDR_SZ - sizeof(struct bpf_unwind_record)) /
	       sizeof(u64);
}

static void deliver(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
	struct bpf_unwinder *unwinder = container_of(tracer, struct bpf_unwinder, tracer);

	if (write_record(unwinder->ring, stack))
		atomic64_inc(&unwinder->lost);
}

static int deliver_collected(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	struct unwind_tracer *tracer = collector->tracer;

	return write_record(container_of(tracer, struct bpf_unwinder, tracer)->ring, stack);
}

static void tear_down(struct work_struct *work)
{
	struct bpf_unwinder *unwinder = container_of(work, struct bpf_unwinder, teardown);

	/* A program that has loaded the unwinder from a map may still be making a request. */
	synchronize_rcu();
	unwind_deferred_unregister(&unwinder->tracer);
	irq_work_sync(&unwinder->release);
	bpf_map_put(unwinder->ring);
	kfree(unwinder);
}

static void queue_teardown(struct irq_work *work)
{
	queue_work(system_dfl_wq, &container_of(work, struct bpf_unwinder, release)->teardown);
}

__bpf_kfunc_start_defs();

/**
 * bpf_unwinder_create - make a tracer for user stacks
 * @ring__map: A ring buffer map, which gets each stack as a &struct bpf_unwind_record.
 * @depth: The most frames in a stack, up to kernel.unwind_user_max_depth.  0 means 1024.
 *	The depth is lowered if @ring__map could not hold so many frames.
 *
 * Context: A program of type BPF_PROG_TYPE_SYSCALL.
 * Return: A reference, which the program must store in a map or release.  NULL if the map
 * is not a ring buffer, @depth is too great, the caller lacks CAP_PERFMON, or there is
 * no memory.
 */
__bpf_kfunc struct bpf_unwinder *bpf_unwinder_create(void *ring__map, u32 depth)
{
	struct bpf_map *ring = ring__map;
	struct bpf_unwinder *unwinder;

	if (ring->map_type != BPF_MAP_TYPE_RINGBUF || depth > unwind_deferred_max_depth() ||
	    !perfmon_capable())
		return NULL;
	unwinder = kzalloc(sizeof(*unwinder), GFP_KERNEL_ACCOUNT);
	if (!unwinder)
		return NULL;

	unwinder->ring = ring;
	unwinder->tracer.deliver = deliver;
	unwinder->tracer.max_depth = min(depth ?: UNWIND_DEFAULT_DEPTH, frames_that_fit(ring));
	init_irq_work(&unwinder->release, queue_teardown);
	INIT_WORK(&unwinder->teardown, tear_down);
	/* A map that was found in a map of maps may already have lost its last reference. */
	scoped_guard(rcu) {
		ring = bpf_map_inc_not_zero(ring);
	}
	if (!IS_ERR(ring)) {
		if (!unwind_deferred_register(&unwinder->tracer))
			return unwinder;
		bpf_map_put(ring);
	}
	kfree(unwinder);
	return NULL;
}

/**
 * bpf_unwinder_release - release a tracer
 * @unwinder: The tracer.  Its pending requests may never be answered.
 *
 * Context: Any.
 */
__bpf_kfunc void bpf_unwinder_release(struct bpf_unwinder *unwinder)
{
	irq_work_queue(&unwinder->release);
}

__bpf_kfunc void bpf_unwinder_dtor(void *unwinder)
{
	bpf_unwinder_release(unwinder);
}

CFI_NOSEAL(bpf_unwinder_dtor);

/**
 * bpf_unwind_request - ask for the user stack of the current task
 * @unwinder: The tracer.  It gets one record for each cookie, however often it asks.
 *
 * Context: Any, in a tracing program.  A sleepable program needs bpf_rcu_read_lock().
 * Return: The cookie, which is positive, or an error of unwind_deferred_request().
 */
__bpf_kfunc s64 bpf_unwind_request(struct bpf_unwinder *unwinder)
{
	u64 cookie;

	return (s64)unwind_deferred_request(&unwinder->tracer, &cookie) ?: cookie;
}

/**
 * bpf_unwind_collect - answer the pending requests of tasks that are still in the kernel
 * @unwinder: The tracer that made the requests.  The program must own a reference.
 *
 * Context: A program of type BPF_PROG_TYPE_SYSCALL.
 * Return: 0; -ENOBUFS if the ring buffer must be read before the next call; -EPERM
 * without CAP_PERFMON; -EOPNOTSUPP if the kernel lacks CONFIG_UNWIND_USER_REMOTE; or
 * another error of unwind_deferred_collect().
 */
__bpf_kfunc int bpf_unwind_collect(struct bpf_unwinder *unwinder)
{
	struct unwind_collector collector = {
		.tracer = &unwinder->tracer,
		.deliver = deliver_collected,
	};

	return perfmon_capable() ? unwind_deferred_collect(&collector, NULL) : -EPERM;
}

#ifdef CONFIG_UNWIND_USER_ATOMIC
/**
 * bpf_unwind_now - walk the user stack of the current task immediately
 * @record: Takes a &struct bpf_unwind_record, whose cookie is 0.
 * @record__sz: The size of @record in bytes, which limits the number of frames.
 *
 * Unlike bpf_get_stack(), this function reports whether the stack is whole, cut short or
 * guessed.  Where the walk stops, it appends no frames from perf's frame-pointer walker.
 *
 * Context: Any, in a tracing program.
 * Return: The size of the record, or -EINVAL if there is no room for one frame or the task
 * has no user stack.
 */
__bpf_kfunc int bpf_unwind_now(void *record, u32 record__sz)
{
	struct bpf_unwind_record *stack = record;
	unsigned int room, nr, status;

	if (record__sz < struct_size(stack, ips, 1) || !IS_ALIGNED((long)record, sizeof(u64)) ||
	    !is_user_task(current))
		return -EINVAL;
	room = min_t(u32, (record__sz - sizeof(*stack)) / sizeof(u64), unwind_deferred_max_depth());

	scoped_guard(preempt)
		nr = unwind_user_immediate((unsigned long *)stack->ips, room, false, &status);
	*stack = (struct bpf_unwind_record) {
		.tid = current->pid, .pid = current->tgid, .status = status, .nr = nr,
	};
	return struct_size(stack, ips, nr);
}
#endif

__bpf_kfunc_end_defs();

/*
 * These kfuncs can sleep, so they cannot be called under RCU.  KF_RCU then has the effect of
 * accepting only trusted pointers.
 */
BTF_KFUNCS_START(setup_ids)
BTF_ID_FLAGS(func, bpf_unwinder_create, KF_ACQUIRE | KF_RET_NULL | KF_SLEEPABLE | KF_RCU)
BTF_ID_FLAGS(func, bpf_unwind_collect, KF_SLEEPABLE | KF_RCU)
BTF_KFUNCS_END(setup_ids)

BTF_KFUNCS_START(common_ids)
BTF_ID_FLAGS(func, bpf_unwinder_release, KF_RELEASE)
BTF_ID_FLAGS(func, bpf_unwind_request, KF_RCU)
#ifdef CONFIG_UNWIND_USER_ATOMIC
BTF_ID_FLAGS(func, bpf_unwind_now)
#endif
BTF_KFUNCS_END(common_ids)

BTF_ID_LIST_SINGLE(release_id, func, bpf_unwinder_release)

BTF_ID_LIST(dtor_ids)
BTF_ID(struct, bpf_unwinder)
BTF_ID(func, bpf_unwinder_dtor)

/*
 * Only tracing programs may get the stack of current, because loading one takes CAP_PERFMON.
 * In other types of program, current can be a task that has nothing to do with the event.
 */
static int filter_kfuncs(const struct bpf_prog *prog, u32 kfunc_id)
{
	if (kfunc_id == release_id[0] || !btf_id_set8_contains(&common_ids, kfunc_id))
		return 0;

	switch (resolve_prog_type(prog)) {
	case BPF_PROG_TYPE_KPROBE:
	case BPF_PROG_TYPE_LSM:
	case BPF_PROG_TYPE_PERF_EVENT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
	case BPF_PROG_TYPE_TRACEPOINT:
	case BPF_PROG_TYPE_TRACING:
		return 0;
	default:
		return -EACCES;
	}
}

static const struct btf_kfunc_id_set setup_set = { .set = &setup_ids };
static const struct btf_kfunc_id_set common_set = {
	.set = &common_ids,
	.filter = filter_kfuncs,
};

static int __init bpf_unwind_init(void)
{
	const struct btf_id_dtor_kfunc dtor = {
		.btf_id = dtor_ids[0],
		.kfunc_btf_id = dtor_ids[1],
	};

	return register_btf_kfunc_id_set(BPF_PROG_TYPE_SYSCALL, &setup_set) ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_UNSPEC, &common_set) ?:
	       register_btf_id_dtor_kfuncs(&dtor, 1, THIS_MODULE);
}
late_initcall(bpf_unwind_init);
