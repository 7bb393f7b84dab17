// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for cookies and the registry.
 *
 * Only a user task can ask for its stack, so each case starts one.  Its pc is in
 * a loop that counts, under NR_FRAMES frames that are linked by frame pointers.
 * Where the walk does not follow those of itself, a table tells it to.
 * The case's body runs in that task, before it has ever been to user mode.
 */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/prandom.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/sort.h>
#include <linux/task_work.h>
#include <linux/uaccess.h>
#include <linux/unwind_deferred.h>
#include <linux/unwind_range.h>

#include <trace/events/sched.h>

#include <asm/unwind_user_test.h>

#include "internal.h"
#include "sframe_format.h"

#define NR_FRAMES	100
#define NR_TRACERS	(UNWIND_DEFERRED_SLOTS + 1)
/* A task takes 1024 cookies at a time. */
#define NR_COOKIES	2500
#define NR_NMIS		2000

/* What a frame pointer points at */
struct test_frame {
	unsigned long	fp;
	unsigned long	ra;
};

struct test_tracer {
	struct unwind_tracer	tracer;
	void			(*hook)(struct test_tracer *tracer);
	bool			registered;
	unsigned int		deliveries;
	/* Of the last delivery */
	u64			cookie;
	unsigned int		nr;
	unsigned int		end;
	bool			frames_right;
};

/* Cases run one at a time, and an NMI handler has no argument. */
static struct {
	struct kunit		*test;
	struct test_tracer	tracers[NR_TRACERS];
	unsigned long		text;
	unsigned long		stack;
	unsigned int		end;
	unsigned int		cpus[2];
	struct task_struct	*task;
	bool			go_to_user;
	bool			ready;
	bool			stop;
	u64			*cookies;
	u64			cookie;
	/* For NMIs */
	void			(*on_nmi)(struct pt_regs *regs);
	bool			nmi_sent;
	unsigned long		count_at_nmi;
	unsigned long		worst_skid;
	unsigned int		nr_new_cookies;
	unsigned int		nr_faults;
} fix;

static void test_deliver(struct unwind_tracer *base, const struct unwind_stack *stack)
{
	struct test_tracer *tracer = container_of(base, struct test_tracer, tracer);
	unsigned int i;

	tracer->frames_right = stack->nr && stack->task == current &&
			       stack->ips[0] - fix.text < sizeof(arch_test_loop);
	for (i = 1; i < stack->nr; i++)
		tracer->frames_right &= stack->ips[i] == fix.text + i;
	tracer->nr = stack->nr;
	tracer->end = stack->end;
	WRITE_ONCE(tracer->cookie, stack->cookie);
	if (tracer->hook)
		tracer->hook(tracer);
	/* Pairs with wait_for(). */
	smp_store_release(&tracer->deliveries, tracer->deliveries + 1);
}

static void test_register(struct test_tracer *tracer)
{
	tracer->registered = !unwind_deferred_register(&tracer->tracer);
	KUNIT_EXPECT_TRUE(fix.test, tracer->registered);
}

static void test_unregister(struct test_tracer *tracer)
{
	if (tracer->registered)
		unwind_deferred_unregister(&tracer->tracer);
	tracer->registered = false;
}

/* Safe in any context.  Returns the cookie, or 0. */
static u64 ask(struct test_tracer *tracer)
{
	u64 cookie;

	return unwind_deferred_request(&tracer->tracer, &cookie) ? 0 : cookie;
}

/* What a return to user space does, short of going there. */
static void leave_kernel(void)
{
	task_work_run();
	guard(irq)();
	unwind_deferred_exit_to_user();
}

static void move_to(unsigned int cpu)
{
	KUNIT_EXPECT_EQ(fix.test, set_cpus_allowed_ptr(current, cpumask_of(cpu)), 0);
}

/* The counter is the machine's, so nothing else may be tracing. */
static unsigned long nr_walks(void)
{
	return unwind_stat_total(UNWIND_STAT_WALKS);
}

static void expect_stack(const struct test_tracer *tracer, unsigned int deliveries, u64 cookie,
			 unsigned int nr)
{
	KUNIT_EXPECT_NE(fix.test, cookie, 0);
	KUNIT_EXPECT_EQ(fix.test, tracer->deliveries, deliveries);
	KUNIT_EXPECT_EQ(fix.test, tracer->cookie, cookie);
	KUNIT_EXPECT_EQ(fix.test, tracer->nr, nr);
	KUNIT_EXPECT_EQ(fix.test, tracer->end,
			nr < NR_FRAMES ? UNWIND_USER_END_DEPTH : fix.end);
	KUNIT_EXPECT_TRUE(fix.test, tracer->frames_right);
}

static int task_main(void *arg)
{
	void (*body)(struct kunit *test) = arg;

	/* Its parent, a kernel thread, ignores even SIGKILL. */
	flush_signal_handlers(current, 1);
	arch_test_set_regs(current_pt_regs(), fix.text, fix.stack);
	body(fix.test);
	if (!fix.go_to_user)
		do_exit(0);
	return 0;
}

static pid_t start_task(void (*body)(struct kunit *test))
{
	pid_t pid = user_mode_thread(task_main, body, SIGCHLD);

	KUNIT_EXPECT_GT(fix.test, pid, 0);
	return pid;
}

static void join_task(pid_t pid)
{
	int status;

	/* If SIGCHLD is ignored this fails, but still waits. */
	if (pid > 0)
		kernel_wait(pid, &status);
}

/* A case whose body runs in the user task. */
#define USER_TASK_CASE(name)							\
	static void name##_body(struct kunit *test);				\
	static void name(struct kunit *test)					\
	{									\
		join_task(start_task(name##_body));				\
	}									\
	static void name##_body(struct kunit *test)

/* Returns whether *@ptr came to be @value. */
#define wait_for(ptr, value) ({							\
	unsigned long __deadline = jiffies + 20 * HZ;				\
	bool __came;								\
										\
	/* Pairs with the release of what is waited for. */			\
	while (!(__came = smp_load_acquire(ptr) == (value)) &&			\
	       time_before(jiffies, __deadline))				\
		cond_resched();							\
	KUNIT_EXPECT_TRUE(fix.test, __came);					\
	__came;									\
})

static bool test_nmi(struct pt_regs *regs)
{
	if (!READ_ONCE(fix.nmi_sent) || smp_processor_id() != fix.cpus[1])
		return false;
	if (current == READ_ONCE(fix.task))
		fix.on_nmi(regs);
	/* Pairs with wait_for(). */
	smp_store_release(&fix.nmi_sent, false);
	return true;
}

/* One at a time, since NMIs that are sent together arrive as one. */
static bool send_nmi(void)
{
	/* Pairs with test_nmi(), by way of the interrupt. */
	smp_store_mb(fix.nmi_sent, true);
	arch_test_nmi_send(fix.cpus[1]);
	return wait_for(&fix.nmi_sent, false);
}

/* From now on NMIs call @on_nmi if they interrupt current. */
static void become_nmi_target(void (*on_nmi)(struct pt_regs *regs))
{
	move_to(fix.cpus[1]);
	fix.on_nmi = on_nmi;
	WRITE_ONCE(fix.task, get_task_struct(current));
	/* Pairs with wait_for(). */
	smp_store_release(&fix.ready, true);
}

USER_TASK_CASE(one_walk_serves_each_at_its_depth)
{
	struct test_tracer *t = fix.tracers;
	unsigned long walks = nr_walks();
	u64 cookie = ask(&t[0]);
	int i;

	t[0].tracer.max_depth = 2;
	t[1].tracer.max_depth = NR_FRAMES - 1;
	t[2].tracer.max_depth = NR_FRAMES;
	for (i = 0; i < 10; i++)
		KUNIT_EXPECT_EQ(test, ask(&t[i % 3]), cookie);
	KUNIT_EXPECT_EQ(test, unwind_deferred_pending(&t[0].tracer, current), cookie);
	KUNIT_EXPECT_EQ(test, unwind_deferred_pending(&t[3].tracer, current), 0);

	leave_kernel();
	KUNIT_EXPECT_EQ(test, nr_walks() - walks, 1);
	expect_stack(&t[0], 1, cookie, 2);
	expect_stack(&t[1], 1, cookie, NR_FRAMES - 1);
	expect_stack(&t[2], 1, cookie, NR_FRAMES);
	KUNIT_EXPECT_EQ(test, t[3].deliveries, 0);
	KUNIT_EXPECT_EQ(test, unwind_deferred_pending(&t[0].tracer, current), 0);
}

USER_TASK_CASE(cookie_lasts_as_long_as_the_registers)
{
	struct test_tracer *tracer = fix.tracers;
	u64 first, second;

	move_to(fix.cpus[0]);
	first = ask(tracer);
	move_to(fix.cpus[1]);
	KUNIT_EXPECT_EQ(test, ask(tracer), first);
	task_work_run();
	KUNIT_EXPECT_EQ(test, ask(tracer), first);

	leave_kernel();
	second = ask(tracer);
	KUNIT_EXPECT_NE(test, second, first);

	unwind_deferred_flush(current_pt_regs(), true);
	expect_stack(tracer, 2, second, NR_FRAMES);
	KUNIT_EXPECT_NE(test, ask(tracer), second);
}

static void take_cookies(struct kunit *test)
{
	int i;

	fix.tracers[0].tracer.max_depth = 1;
	for (i = 0; i < NR_COOKIES; i++) {
		if (i % 500 == 0)
			move_to(fix.cpus[i / 500 % 2]);
		*fix.cookies++ = ask(fix.tracers);
		leave_kernel();
	}
}

/* Takes one cookie, and then lets a child take batches after its own. */
static void take_cookies_around_child(struct kunit *test)
{
	*fix.cookies++ = ask(fix.tracers);
	leave_kernel();
	join_task(start_task(take_cookies));
	take_cookies(test);
}

static int compare_cookies(const void *a, const void *b)
{
	return (*(u64 *)a > *(u64 *)b) - (*(u64 *)a < *(u64 *)b);
}

static void cookies_are_unique(struct kunit *test)
{
	unsigned int i, nr = 2 * NR_COOKIES + 1;
	u64 *cookies = kunit_kcalloc(test, nr, sizeof(*cookies), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, cookies);
	fix.cookies = cookies;
	join_task(start_task(take_cookies_around_child));

	sort(cookies, nr, sizeof(*cookies), compare_cookies, NULL);
	KUNIT_EXPECT_NE(test, cookies[0], 0);
	for (i = 1; i < nr; i++)
		KUNIT_ASSERT_NE(test, cookies[i], cookies[i - 1]);
}

USER_TASK_CASE(latecomers_get_the_stack)
{
	struct test_tracer *t = fix.tracers;
	unsigned long walks = nr_walks();
	u64 cookie = ask(&t[0]);

	t[0].tracer.max_depth = 5;
	t[1].tracer.max_depth = 3;
	task_work_run();

	ask(&t[1]);
	task_work_run();
	expect_stack(&t[1], 1, cookie, 3);
	KUNIT_EXPECT_EQ(test, nr_walks() - walks, 1);

	/* Only a wish for more frames costs another walk. */
	ask(&t[2]);
	task_work_run();
	expect_stack(&t[2], 1, cookie, NR_FRAMES);
	expect_stack(&t[0], 1, cookie, 5);
}

static void ask_again(struct test_tracer *tracer)
{
	if (tracer->deliveries < 100)
		ask(tracer);
}

USER_TASK_CASE(repeats_are_bounded)
{
	struct test_tracer *t = fix.tracers;
	u64 cookie = ask(&t[0]);

	t[0].hook = ask_again;
	t[1].hook = ask_again;
	t[1].tracer.repeat = true;
	ask(&t[1]);
	leave_kernel();
	expect_stack(&t[0], 1, cookie, NR_FRAMES);
	expect_stack(&t[1], 3, cookie, NR_FRAMES);
}

USER_TASK_CASE(request_after_the_work_check_keeps_the_cookie)
{
	u64 cookie;

	scoped_guard(irq) {
		cookie = ask(fix.tracers);
		unwind_deferred_exit_to_user();
	}
	KUNIT_EXPECT_EQ(test, ask(fix.tracers), cookie);
	leave_kernel();
	expect_stack(fix.tracers, 1, cookie, NR_FRAMES);
}

USER_TASK_CASE(tracers_past_the_limit_are_refused)
{
	struct test_tracer *last = &fix.tracers[UNWIND_DEFERRED_SLOTS];
	u64 cookie = ask(fix.tracers), unused;
	int i;

	for (i = 1; i < UNWIND_DEFERRED_SLOTS; i++)
		ask(&fix.tracers[i]);
	KUNIT_EXPECT_EQ(test, unwind_deferred_request(&last->tracer, &unused), -EBUSY);
	leave_kernel();
	for (i = 0; i < UNWIND_DEFERRED_SLOTS; i++)
		expect_stack(&fix.tracers[i], 1, cookie, NR_FRAMES);

	cookie = ask(last);
	leave_kernel();
	expect_stack(last, 1, cookie, NR_FRAMES);
}

USER_TASK_CASE(a_new_tracer_inherits_no_request)
{
	struct test_tracer *t = fix.tracers;
	u64 cookie = ask(&t[0]);

	ask(&t[1]);
	test_unregister(&t[0]);
	test_register(&t[0]);
	leave_kernel();
	KUNIT_EXPECT_EQ(test, t[0].deliveries, 0);
	expect_stack(&t[1], 1, cookie, NR_FRAMES);
}

/* As in a thread that runs a virtual CPU, while recordings come and go. */
USER_TASK_CASE(departed_tracers_free_their_slots)
{
	struct test_tracer *tracer = fix.tracers;
	u64 cookie = ask(tracer);
	int i;

	for (i = 1; i <= NR_TRACERS; i++) {
		KUNIT_EXPECT_EQ(test, ask(tracer), cookie);
		task_work_run();
		expect_stack(tracer, i, cookie, NR_FRAMES);
		test_unregister(tracer);
		test_register(tracer);
	}
}

static void dawdle(struct test_tracer *tracer)
{
	/* Pairs with wait_for(). */
	smp_store_release(&fix.ready, true);
	mdelay(300);
}

static void ask_on_second_cpu(struct kunit *test)
{
	move_to(fix.cpus[1]);
	fix.cookie = ask(fix.tracers);
}

static void unregister_waits_for_a_callback(struct kunit *test)
{
	pid_t pid;

	move_to(fix.cpus[0]);
	fix.tracers[0].hook = dawdle;
	pid = start_task(ask_on_second_cpu);
	wait_for(&fix.ready, true);
	test_unregister(fix.tracers);
	KUNIT_EXPECT_EQ(test, READ_ONCE(fix.tracers[0].deliveries), 1);
	join_task(pid);
}

static void exit_serves_requests(struct kunit *test)
{
	join_task(start_task(ask_on_second_cpu));
	expect_stack(fix.tracers, 1, fix.cookie, NR_FRAMES);
}

static void check_child(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, unwind_deferred_pending(&fix.tracers[0].tracer, current), 0);
	KUNIT_EXPECT_NE(test, ask(&fix.tracers[1]), fix.cookie);
}

USER_TASK_CASE(a_child_inherits_no_request)
{
	fix.cookie = ask(fix.tracers);
	join_task(start_task(check_child));
	KUNIT_EXPECT_EQ(test, fix.tracers[0].deliveries, 0);
	KUNIT_EXPECT_EQ(test, fix.tracers[1].deliveries, 1);
}

static void kernel_threads_are_refused(struct kunit *test)
{
	u64 cookie;

	/* Even this one, which has borrowed an mm. */
	KUNIT_EXPECT_NOT_NULL(test, current->mm);
	KUNIT_EXPECT_EQ(test, unwind_deferred_request(&fix.tracers[0].tracer, &cookie), -EINVAL);
}

static void ask_in_irq(struct irq_work *work)
{
	if (current == fix.task)
		ask(&fix.tracers[1]);
}

static void ask_in_scheduler(void *data, bool preempt, struct task_struct *prev,
			     struct task_struct *next, unsigned int prev_state)
{
	if (prev == data)
		ask(&fix.tracers[2]);
}

static void ask_in_nmi(struct pt_regs *regs)
{
	ask(&fix.tracers[3]);
}

USER_TASK_CASE(any_context_can_ask)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(ask_in_irq);
	struct test_tracer *t = fix.tracers;
	u64 cookie;
	int i;

	/* First, so that it is the one to queue the work, under the runqueue lock. */
	KUNIT_EXPECT_EQ(test, register_trace_sched_switch(ask_in_scheduler, current), 0);
	msleep(20);
	unregister_trace_sched_switch(ask_in_scheduler, current);
	tracepoint_synchronize_unregister();

	/* An interrupt finds another task if this one has just been preempted. */
	become_nmi_target(ask_in_nmi);
	for (i = 0; i < 10; i++) {
		send_nmi();
		irq_work_queue(&work);
		irq_work_sync(&work);
	}

	cookie = ask(&t[0]);
	leave_kernel();
	for (i = 0; i < 4; i++)
		expect_stack(&t[i], 1, cookie, NR_FRAMES);
}

/* By the time that a new cookie begins, the last one must have had its stack. */
static void ask_and_check_last(struct pt_regs *regs)
{
	struct test_tracer *tracer = &fix.tracers[1];
	u64 cookie = ask(tracer);

	if (!cookie || (cookie != fix.cookie && READ_ONCE(tracer->cookie) != fix.cookie))
		fix.nr_faults++;
	fix.nr_new_cookies += cookie != fix.cookie;
	fix.cookie = cookie;
}

static void ask_and_leave_until_stopped(struct kunit *test)
{
	struct test_tracer *tracer = fix.tracers;
	unsigned int nr_missed = 0;
	u64 cookie;

	become_nmi_target(ask_and_check_last);
	while (!READ_ONCE(fix.stop)) {
		cookie = ask(tracer);
		leave_kernel();
		nr_missed += !cookie || tracer->cookie != cookie || !tracer->frames_right;
	}
	KUNIT_EXPECT_EQ(test, nr_missed, 0);
}

static void nmis_land_anywhere(struct kunit *test)
{
	struct rnd_state seeded;
	pid_t pid;
	int i;

	prandom_seed_state(&seeded, 1);
	/* With short walks, more of the NMIs hit a request or a reset. */
	fix.tracers[0].tracer.max_depth = 1;
	fix.tracers[1].tracer.max_depth = 1;
	move_to(fix.cpus[0]);
	pid = start_task(ask_and_leave_until_stopped);
	wait_for(&fix.ready, true);
	for (i = 0; i < 100 * NR_NMIS && fix.nr_new_cookies < NR_NMIS && send_nmi(); i++)
		ndelay(prandom_u32_state(&seeded) % 20000);
	WRITE_ONCE(fix.stop, true);
	join_task(pid);

	KUNIT_EXPECT_EQ(test, fix.nr_new_cookies, NR_NMIS);
	KUNIT_EXPECT_EQ(test, fix.nr_faults, 0);
	KUNIT_EXPECT_EQ(test, fix.tracers[1].cookie, fix.cookie);
}

static void ask_if_in_user_mode(struct pt_regs *regs)
{
	if (!user_mode(regs))
		return;
	fix.count_at_nmi = arch_test_loop_count(regs);
	fix.cookie = ask(fix.tracers);
	fix.nr_new_cookies++;
}

static void measure_skid(struct test_tracer *tracer)
{
	fix.worst_skid = max(fix.worst_skid,
			     arch_test_loop_count(current_pt_regs()) - fix.count_at_nmi);
}

static void run_user_loop(struct kunit *test)
{
	become_nmi_target(ask_if_in_user_mode);
}

/* An NMI returns to user mode with no look at the work flags. */
static void nmi_in_user_mode_gets_the_stack_at_once(struct kunit *test)
{
	struct test_tracer *tracer = fix.tracers;
	pid_t pid;
	int i;

	tracer->hook = measure_skid;
	fix.go_to_user = true;
	move_to(fix.cpus[0]);
	pid = start_task(run_user_loop);
	KUNIT_ASSERT_TRUE(test, wait_for(&fix.ready, true));
	for (i = 0; i < NR_NMIS && fix.nr_new_cookies < 50; i++) {
		usleep_range(100, 1000);
		if (!send_nmi() || !wait_for(&tracer->deliveries, fix.nr_new_cookies))
			break;
	}
	send_sig(SIGKILL, fix.task, 1);
	join_task(pid);

	expect_stack(tracer, 50, fix.cookie, NR_FRAMES);
	/* A self-IPI may take a moment, but a timer tick is a million turns. */
	KUNIT_EXPECT_LT(test, fix.worst_skid, 10000);
}

/* In the second half of the text's page, for the first.  The return address is a word. */
static void add_table(struct kunit *test)
{
	const unsigned long start = fix.text + PAGE_SIZE / 2;
	const struct {
		struct sframe_header	header;
		struct sframe_fde_v2	fde;
		u8			row[2];
		s16			words[3];
	} __packed table = {
		.header = {
			.magic = SFRAME_MAGIC, .version = 2, .flags = SFRAME_F_SORTED,
			.abi = abi.id, .nr_fdes = 1, .fre_offset = sizeof(table.fde),
			.fre_len = sizeof(table.row) + sizeof(table.words),
		},
		.fde = { .start = fix.text - start, .size = start - fix.text, .nr_fres = 1 },
		.row = { 0, FRE_INFO(3, 1) },
		.words = { 16 >> abi.cfa_shift, -8 - abi.cfa_bias, -16 - abi.cfa_bias },
	};

	KUNIT_ASSERT_EQ(test, copy_to_user((void __user *)start, &table, sizeof(table)), 0);
	KUNIT_ASSERT_EQ(test, unwind_range_add(start, start + sizeof(table), fix.text, start), 0);
	fix.end = UNWIND_USER_END_BAD_FRAME;
}

static bool follows_frame_pointers(void)
{
	const struct unwind_frame frame = { .word_size = sizeof(long) };
	const struct unwind_code code = {};
	struct unwind_rule rule;

	return arch_unwind_user_guess(&frame, &code, &rule);
}

/* The one that kunit_vm_mmap() would make is never freed, which kmemleak reports. */
static void attach_mm(struct kunit *test)
{
	struct mm_struct *mm = mm_alloc();

	KUNIT_ASSERT_NOT_NULL(test, mm);
	mm->task_size = TASK_SIZE;
	arch_pick_mmap_layout(mm, &current->signal->rlim[RLIMIT_STACK]);
	kthread_use_mm(mm);
	/* The thread ends in exit_mm(), not in kthread_unuse_mm(), which would do this. */
	mmdrop(mm);
}

static void build_address_space(struct kunit *test)
{
	struct test_frame __user *frames;
	struct test_frame frame;
	int i;

	attach_mm(test);
	fix.text = kunit_vm_mmap(test, NULL, 0, 2 * PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				 MAP_PRIVATE | MAP_ANONYMOUS, 0);
	KUNIT_ASSERT_TRUE(test, fix.text && !IS_ERR_VALUE(fix.text));
	/* Unlike copy_to_user(), this flushes the instruction cache. */
	KUNIT_ASSERT_EQ(test, access_remote_vm(current->mm, fix.text, (void *)arch_test_loop,
					       sizeof(arch_test_loop), FOLL_WRITE),
			sizeof(arch_test_loop));

	fix.end = UNWIND_USER_END_NO_TABLE;
	if (!follows_frame_pointers())
		add_table(test);

	/* The pc is the first frame, and zeros end the chain. */
	fix.stack = fix.text + PAGE_SIZE;
	frames = (struct test_frame __user *)fix.stack;
	for (i = 1; i < NR_FRAMES; i++) {
		frame.fp = (unsigned long)&frames[i];
		frame.ra = fix.text + i;
		KUNIT_ASSERT_EQ(test, copy_to_user(&frames[i - 1], &frame, sizeof(frame)), 0);
	}
}

static int case_init(struct kunit *test)
{
	int i;

	memset(&fix, 0, sizeof(fix));
	fix.test = test;
	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	fix.cpus[0] = cpumask_first(cpu_online_mask);
	fix.cpus[1] = cpumask_next(fix.cpus[0], cpu_online_mask);

	build_address_space(test);
	for (i = 0; i < NR_TRACERS; i++) {
		fix.tracers[i].tracer.deliver = test_deliver;
		fix.tracers[i].tracer.max_depth = UNWIND_DEFAULT_DEPTH;
		test_register(&fix.tracers[i]);
	}
	return 0;
}

static void case_exit(struct kunit *test)
{
	int i;

	for (i = 0; i < NR_TRACERS; i++)
		test_unregister(&fix.tracers[i]);
	if (fix.task)
		put_task_struct(fix.task);
}

static int suite_init(struct kunit_suite *suite)
{
	return arch_test_nmi_begin();
}

static void suite_exit(struct kunit_suite *suite)
{
	arch_test_nmi_end();
}

static struct kunit_case cases[] = {
	KUNIT_CASE(one_walk_serves_each_at_its_depth),
	KUNIT_CASE(cookie_lasts_as_long_as_the_registers),
	KUNIT_CASE_SLOW(cookies_are_unique),
	KUNIT_CASE(latecomers_get_the_stack),
	KUNIT_CASE(repeats_are_bounded),
	KUNIT_CASE(request_after_the_work_check_keeps_the_cookie),
	KUNIT_CASE(tracers_past_the_limit_are_refused),
	KUNIT_CASE(a_new_tracer_inherits_no_request),
	KUNIT_CASE(departed_tracers_free_their_slots),
	KUNIT_CASE(unregister_waits_for_a_callback),
	KUNIT_CASE(exit_serves_requests),
	KUNIT_CASE(a_child_inherits_no_request),
	KUNIT_CASE(kernel_threads_are_refused),
	KUNIT_CASE(any_context_can_ask),
	KUNIT_CASE_SLOW(nmis_land_anywhere),
	KUNIT_CASE_SLOW(nmi_in_user_mode_gets_the_stack_at_once),
	{}
};

static struct kunit_suite suite = {
	.name = "unwind_deferred",
	.suite_init = suite_init,
	.suite_exit = suite_exit,
	.init = case_init,
	.exit = case_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
