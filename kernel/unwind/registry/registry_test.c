// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for cookies and the registry.
 *
 * Only a user task can ask for its stack, so each case starts a user task.  The task's pc
 * is in a loop that increments a register, and its stack has NR_FRAMES frames that are
 * linked by frame pointers.  On an architecture that has no frame-pointer guess, an SFrame
 * table describes the same frames.  The body of a case runs in that task, in the kernel,
 * before the task has ever been in user mode.
 */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/elf.h>
#include <linux/file.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/prandom.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/shmem_fs.h>
#include <linux/sort.h>
#include <linux/task_work.h>
#include <linux/uaccess.h>
#include <linux/unwind_deferred.h>

#include <trace/events/sched.h>

#include <asm/unwind_user_test.h>

#include "../abi.h"
#include "../stats.h"
#include "../tables/sframe_format.h"

#define NR_FRAMES	100
#define NR_TRACERS	(UNWIND_DEFERRED_SLOTS + 1)
/* A task reserves cookies in batches of 1024, so this many need several batches. */
#define NR_COOKIES	2500
#define NR_NMIS		2000

/* The frame record to which a frame pointer points */
struct test_frame {
	unsigned long	fp;
	unsigned long	ra;
};

/* An SFrame table with one function, which has one row */
struct test_table {
	struct sframe_header	header;
	struct sframe_fde_v2	fde;
	u8			row[2];
	s16			words[3];
} __packed;

struct test_tracer {
	struct unwind_tracer	tracer;
	void			(*hook)(struct test_tracer *tracer);
	bool			registered;
	unsigned int		deliveries;
	/* The remaining fields describe the last stack that was delivered. */
	u64			cookie;
	unsigned int		nr;
	unsigned int		end;
	bool			frames_right;
};

/* The state of a case is global, because NMI handlers need it.  Cases run one at a time. */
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
	/* The remaining fields are for the cases that send NMIs. */
	void			(*on_nmi)(struct pt_regs *regs);
	bool			nmi_sent;
	unsigned long		count_at_nmi;
	unsigned long		worst_skid;
	unsigned int		nr_new_cookies;
	unsigned int		nr_errors;
} env;

static void test_deliver(struct unwind_tracer *base, const struct unwind_stack *stack)
{
	struct test_tracer *tracer = container_of(base, struct test_tracer, tracer);
	unsigned int i;

	tracer->frames_right = stack->nr && stack->task == current &&
			       stack->ips[0] - env.text < sizeof(arch_test_loop);
	for (i = 1; i < stack->nr; i++)
		tracer->frames_right &= stack->ips[i] == env.text + i;
	tracer->nr = stack->nr;
	tracer->end = stack->end;
	WRITE_ONCE(tracer->cookie, stack->cookie);
	if (tracer->hook)
		tracer->hook(tracer);
	/* Pairs with the acquire in wait_for(). */
	smp_store_release(&tracer->deliveries, tracer->deliveries + 1);
}

static void test_register(struct test_tracer *tracer)
{
	tracer->registered = !unwind_deferred_register(&tracer->tracer);
	KUNIT_EXPECT_TRUE(env.test, tracer->registered);
}

static void test_unregister(struct test_tracer *tracer)
{
	if (tracer->registered)
		unwind_deferred_unregister(&tracer->tracer);
	tracer->registered = false;
}

/* Requests a stack, from any context.  Returns the cookie, or 0 if the request is refused. */
static u64 ask(struct test_tracer *tracer)
{
	u64 cookie;

	return unwind_deferred_request(&tracer->tracer, &cookie) ? 0 : cookie;
}

/* Does the work of a return to user space, but stays in the kernel. */
static void leave_kernel(void)
{
	task_work_run();
	guard(irq)();
	unwind_deferred_exit_to_user();
}

static void move_to(unsigned int cpu)
{
	KUNIT_EXPECT_EQ(env.test, set_cpus_allowed_ptr(current, cpumask_of(cpu)), 0);
}

/* The counter is system-wide, so nothing else may be tracing while the tests run. */
static unsigned long nr_walks(void)
{
	return unwind_stat_total(UNWIND_STAT_WALKS);
}

static void expect_stack(const struct test_tracer *tracer, unsigned int deliveries, u64 cookie,
			 unsigned int nr)
{
	KUNIT_EXPECT_NE(env.test, cookie, 0);
	KUNIT_EXPECT_EQ(env.test, tracer->deliveries, deliveries);
	KUNIT_EXPECT_EQ(env.test, tracer->cookie, cookie);
	KUNIT_EXPECT_EQ(env.test, tracer->nr, nr);
	KUNIT_EXPECT_EQ(env.test, tracer->end,
			nr < NR_FRAMES ? UNWIND_USER_END_DEPTH : env.end);
	KUNIT_EXPECT_TRUE(env.test, tracer->frames_right);
}

static int task_main(void *arg)
{
	void (*body)(struct kunit *test) = arg;

	/* The task has inherited a kernel thread's signal handlers, which ignore even SIGKILL. */
	flush_signal_handlers(current, 1);
	arch_test_set_regs(current_pt_regs(), env.text, env.stack);
	body(env.test);
	if (!env.go_to_user)
		do_exit(0);
	return 0;
}

static pid_t start_task(void (*body)(struct kunit *test))
{
	pid_t pid = user_mode_thread(task_main, body, SIGCHLD);

	KUNIT_EXPECT_GT(env.test, pid, 0);
	return pid;
}

static void join_task(pid_t pid)
{
	int status;

	/* If SIGCHLD is ignored, kernel_wait() fails, but only after the child has exited. */
	if (pid > 0)
		kernel_wait(pid, &status);
}

/* Defines a case whose body runs in the user task. */
#define USER_TASK_CASE(name)							\
	static void name##_body(struct kunit *test);				\
	static void name(struct kunit *test)					\
	{									\
		join_task(start_task(name##_body));				\
	}									\
	static void name##_body(struct kunit *test)

/* Waits until *@ptr equals @value.  After 20 seconds, fails the test and returns false. */
#define wait_for(ptr, value) ({							\
	unsigned long __deadline = jiffies + 20 * HZ;				\
	bool __done;								\
										\
	/* Pairs with the smp_store_release() to *ptr. */			\
	while (!(__done = smp_load_acquire(ptr) == (value)) &&			\
	       time_before(jiffies, __deadline))				\
		cond_resched();							\
	KUNIT_EXPECT_TRUE(env.test, __done);					\
	__done;									\
})

static bool test_nmi(struct pt_regs *regs)
{
	if (!READ_ONCE(env.nmi_sent) || smp_processor_id() != env.cpus[1])
		return false;
	if (current == READ_ONCE(env.task))
		env.on_nmi(regs);
	/* Pairs with the acquire in wait_for(). */
	smp_store_release(&env.nmi_sent, false);
	return true;
}

/* Sends an NMI and waits for its handler, because NMIs that are sent together arrive as one. */
static bool send_nmi(void)
{
	/* test_nmi() must see the flag by the time that the NMI arrives. */
	smp_store_mb(env.nmi_sent, true);
	arch_test_nmi_send(env.cpus[1]);
	return wait_for(&env.nmi_sent, false);
}

/* From now on, each NMI from send_nmi() that interrupts current calls @on_nmi. */
static void become_nmi_target(void (*on_nmi)(struct pt_regs *regs))
{
	move_to(env.cpus[1]);
	env.on_nmi = on_nmi;
	WRITE_ONCE(env.task, get_task_struct(current));
	/* Pairs with the acquire in wait_for(). */
	smp_store_release(&env.ready, true);
}

USER_TASK_CASE(one_walk_serves_each_at_its_depth)
{
	struct test_tracer *t = env.tracers;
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
	struct test_tracer *tracer = env.tracers;
	u64 first, second;

	move_to(env.cpus[0]);
	first = ask(tracer);
	move_to(env.cpus[1]);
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

	env.tracers[0].tracer.max_depth = 1;
	for (i = 0; i < NR_COOKIES; i++) {
		if (i % 500 == 0)
			move_to(env.cpus[i / 500 % 2]);
		*env.cookies++ = ask(env.tracers);
		leave_kernel();
	}
}

/* Reserves a batch of cookies, lets a child reserve the next batches, and then takes more. */
static void take_cookies_around_child(struct kunit *test)
{
	*env.cookies++ = ask(env.tracers);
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
	env.cookies = cookies;
	join_task(start_task(take_cookies_around_child));

	sort(cookies, nr, sizeof(*cookies), compare_cookies, NULL);
	KUNIT_EXPECT_NE(test, cookies[0], 0);
	for (i = 1; i < nr; i++)
		KUNIT_ASSERT_NE(test, cookies[i], cookies[i - 1]);
}

USER_TASK_CASE(latecomers_get_the_stack)
{
	struct test_tracer *t = env.tracers;
	unsigned long walks = nr_walks();
	u64 cookie = ask(&t[0]);

	t[0].tracer.max_depth = 5;
	t[1].tracer.max_depth = 3;
	task_work_run();

	ask(&t[1]);
	task_work_run();
	expect_stack(&t[1], 1, cookie, 3);
	KUNIT_EXPECT_EQ(test, nr_walks() - walks, 1);

	/* Only a request for more frames than the last walk stored needs another walk. */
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
	struct test_tracer *t = env.tracers;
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
		cookie = ask(env.tracers);
		unwind_deferred_exit_to_user();
	}
	KUNIT_EXPECT_EQ(test, ask(env.tracers), cookie);
	leave_kernel();
	expect_stack(env.tracers, 1, cookie, NR_FRAMES);
}

USER_TASK_CASE(tracers_past_the_limit_are_refused)
{
	struct test_tracer *last = &env.tracers[UNWIND_DEFERRED_SLOTS];
	u64 cookie = ask(env.tracers), unused;
	int i;

	for (i = 1; i < UNWIND_DEFERRED_SLOTS; i++)
		ask(&env.tracers[i]);
	KUNIT_EXPECT_EQ(test, unwind_deferred_request(&last->tracer, &unused), -EBUSY);
	leave_kernel();
	for (i = 0; i < UNWIND_DEFERRED_SLOTS; i++)
		expect_stack(&env.tracers[i], 1, cookie, NR_FRAMES);

	cookie = ask(last);
	leave_kernel();
	expect_stack(last, 1, cookie, NR_FRAMES);
}

USER_TASK_CASE(a_new_tracer_inherits_no_request)
{
	struct test_tracer *t = env.tracers;
	u64 cookie = ask(&t[0]);

	ask(&t[1]);
	test_unregister(&t[0]);
	test_register(&t[0]);
	leave_kernel();
	KUNIT_EXPECT_EQ(test, t[0].deliveries, 0);
	expect_stack(&t[1], 1, cookie, NR_FRAMES);
}

/*
 * The slot of an unregistered tracer must be reusable under the same cookie.  A thread that runs
 * a virtual CPU can keep one cookie while many recordings start and end.
 */
USER_TASK_CASE(departed_tracers_free_their_slots)
{
	struct test_tracer *tracer = env.tracers;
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

static void delay_callback(struct test_tracer *tracer)
{
	/* Pairs with the acquire in wait_for(). */
	smp_store_release(&env.ready, true);
	mdelay(300);
}

static void ask_on_second_cpu(struct kunit *test)
{
	move_to(env.cpus[1]);
	env.cookie = ask(env.tracers);
}

static void unregister_waits_for_a_callback(struct kunit *test)
{
	pid_t pid;

	move_to(env.cpus[0]);
	env.tracers[0].hook = delay_callback;
	pid = start_task(ask_on_second_cpu);
	wait_for(&env.ready, true);
	test_unregister(env.tracers);
	KUNIT_EXPECT_EQ(test, READ_ONCE(env.tracers[0].deliveries), 1);
	join_task(pid);
}

static void exit_serves_requests(struct kunit *test)
{
	join_task(start_task(ask_on_second_cpu));
	expect_stack(env.tracers, 1, env.cookie, NR_FRAMES);
}

static void check_child(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, unwind_deferred_pending(&env.tracers[0].tracer, current), 0);
	KUNIT_EXPECT_NE(test, ask(&env.tracers[1]), env.cookie);
}

USER_TASK_CASE(a_child_inherits_no_request)
{
	env.cookie = ask(env.tracers);
	join_task(start_task(check_child));
	KUNIT_EXPECT_EQ(test, env.tracers[0].deliveries, 0);
	KUNIT_EXPECT_EQ(test, env.tracers[1].deliveries, 1);
}

static void kernel_threads_are_refused(struct kunit *test)
{
	u64 cookie;

	/* The request is refused even though this kernel thread has borrowed an mm. */
	KUNIT_EXPECT_NOT_NULL(test, current->mm);
	KUNIT_EXPECT_EQ(test, unwind_deferred_request(&env.tracers[0].tracer, &cookie), -EINVAL);
}

static void ask_in_irq(struct irq_work *work)
{
	if (current == env.task)
		ask(&env.tracers[1]);
}

static void ask_in_scheduler(void *data, bool preempt, struct task_struct *prev,
			     struct task_struct *next, unsigned int prev_state)
{
	if (prev == data)
		ask(&env.tracers[2]);
}

static void ask_in_nmi(struct pt_regs *regs)
{
	ask(&env.tracers[3]);
}

USER_TASK_CASE(any_context_can_ask)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(ask_in_irq);
	struct test_tracer *t = env.tracers;
	u64 cookie;
	int i;

	/* The scheduler asks first, so that the task work is queued under the runqueue lock. */
	KUNIT_EXPECT_EQ(test, register_trace_sched_switch(ask_in_scheduler, current), 0);
	msleep(20);
	unregister_trace_sched_switch(ask_in_scheduler, current);
	tracepoint_synchronize_unregister();

	/* Try several times, because an interrupt misses this task if it has been preempted. */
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

/* When a request returns a new cookie, the previous cookie's stack must have been delivered. */
static void ask_and_check_last(struct pt_regs *regs)
{
	struct test_tracer *tracer = &env.tracers[1];
	u64 cookie = ask(tracer);

	if (!cookie || (cookie != env.cookie && READ_ONCE(tracer->cookie) != env.cookie))
		env.nr_errors++;
	env.nr_new_cookies += cookie != env.cookie;
	env.cookie = cookie;
}

static void ask_and_leave_until_stopped(struct kunit *test)
{
	struct test_tracer *tracer = env.tracers;
	unsigned int nr_missed = 0;
	u64 cookie;

	become_nmi_target(ask_and_check_last);
	while (!READ_ONCE(env.stop)) {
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
	/* With short walks, more NMIs interrupt a request or the end of a cookie. */
	env.tracers[0].tracer.max_depth = 1;
	env.tracers[1].tracer.max_depth = 1;
	move_to(env.cpus[0]);
	pid = start_task(ask_and_leave_until_stopped);
	wait_for(&env.ready, true);
	for (i = 0; i < 100 * NR_NMIS && env.nr_new_cookies < NR_NMIS && send_nmi(); i++)
		ndelay(prandom_u32_state(&seeded) % 20000);
	WRITE_ONCE(env.stop, true);
	join_task(pid);

	KUNIT_EXPECT_EQ(test, env.nr_new_cookies, NR_NMIS);
	KUNIT_EXPECT_EQ(test, env.nr_errors, 0);
	KUNIT_EXPECT_EQ(test, env.tracers[1].cookie, env.cookie);
}

static void ask_if_in_user_mode(struct pt_regs *regs)
{
	if (!user_mode(regs))
		return;
	env.count_at_nmi = arch_test_loop_count(regs);
	env.cookie = ask(env.tracers);
	env.nr_new_cookies++;
}

static void measure_skid(struct test_tracer *tracer)
{
	env.worst_skid = max(env.worst_skid,
			     arch_test_loop_count(current_pt_regs()) - env.count_at_nmi);
}

static void run_user_loop(struct kunit *test)
{
	become_nmi_target(ask_if_in_user_mode);
}

/* An NMI returns to user mode without running task work, so the request must force an entry. */
static void nmi_in_user_mode_gets_the_stack_at_once(struct kunit *test)
{
	struct test_tracer *tracer = env.tracers;
	pid_t pid;
	int i;

	tracer->hook = measure_skid;
	env.go_to_user = true;
	move_to(env.cpus[0]);
	pid = start_task(run_user_loop);
	KUNIT_ASSERT_TRUE(test, wait_for(&env.ready, true));
	for (i = 0; i < NR_NMIS && env.nr_new_cookies < 50; i++) {
		usleep_range(100, 1000);
		if (!send_nmi() || !wait_for(&tracer->deliveries, env.nr_new_cookies))
			break;
	}
	send_sig(SIGKILL, env.task, 1);
	join_task(pid);

	expect_stack(tracer, 50, env.cookie, NR_FRAMES);
	/*
	 * The skid is how often the user loop ran between the NMI and the walk.  A self-IPI
	 * allows a few rounds, whereas waiting for the next tick would allow about a million.
	 */
	KUNIT_EXPECT_LT(test, env.worst_skid, 10000);
}

/*
 * Replaces the page of text with a mapping of an ELF file that has the same code, and an
 * SFrame table whose one row describes a struct test_frame at the frame pointer.
 */
static void map_text_with_table(struct kunit *test)
{
	/* The file has these headers in its first page, and the text in its second. */
	const struct {
		struct elfhdr		ehdr;
		struct elf_phdr		phdrs[2];
	} elf = {
		.ehdr = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELF_CLASS, ELF_DATA },
			.e_type = ET_DYN, .e_machine = ELF_ARCH, .e_phoff = sizeof(elf.ehdr),
			.e_phentsize = sizeof(elf.phdrs[0]), .e_phnum = 2,
		},
		.phdrs = {
			{ .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_offset = PAGE_SIZE,
			  .p_vaddr = PAGE_SIZE, .p_filesz = PAGE_SIZE },
			{ .p_type = PT_GNU_SFRAME, .p_offset = sizeof(elf), .p_vaddr = sizeof(elf),
			  .p_filesz = sizeof(struct test_table) },
		},
	};
	const struct test_table table = {
		.header = {
			.magic = SFRAME_MAGIC, .version = 2, .flags = SFRAME_F_SORTED,
			.abi = unwind_abi.id, .nr_fdes = 1, .fre_offset = sizeof(table.fde),
			.fre_len = sizeof(table.row) + sizeof(table.words),
		},
		.fde = { .start = PAGE_SIZE - sizeof(elf), .size = PAGE_SIZE, .nr_fres = 1 },
		.row = { 0, FRE_INFO(3, 1) },
		/* The offsets of the CFA, the return address and the saved frame pointer */
		.words = { 16 >> unwind_abi.cfa_shift, -8 - unwind_abi.cfa_bias,
			   -16 - unwind_abi.cfa_bias },
	};
	struct file *file = shmem_file_setup("unwind_test", 2 * PAGE_SIZE, EMPTY_VMA_FLAGS);
	loff_t pos = 0;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	KUNIT_EXPECT_EQ(test, kernel_write(file, &elf, sizeof(elf), &pos), sizeof(elf));
	KUNIT_EXPECT_EQ(test, kernel_write(file, &table, sizeof(table), &pos), sizeof(table));
	pos = PAGE_SIZE;
	KUNIT_EXPECT_EQ(test, kernel_write(file, arch_test_loop, sizeof(arch_test_loop), &pos),
			sizeof(arch_test_loop));
	KUNIT_EXPECT_EQ(test, vm_mmap(file, env.text, PAGE_SIZE, PROT_READ | PROT_EXEC,
				      MAP_PRIVATE | MAP_FIXED, PAGE_SIZE), env.text);
	fput(file);
	env.end = UNWIND_USER_END_BAD_FRAME;
}

static bool follows_frame_pointers(void)
{
	const struct unwind_frame frame = { .word_size = sizeof(long) };
	const struct unwind_code code = {};
	struct unwind_rule rule;

	return arch_unwind_user_guess(&frame, &code, &rule);
}

/* kunit_vm_mmap() would allocate an mm by itself, but never free it, which kmemleak reports. */
static void attach_mm(struct kunit *test)
{
	struct mm_struct *mm = mm_alloc();

	KUNIT_ASSERT_NOT_NULL(test, mm);
	mm->task_size = TASK_SIZE;
	arch_pick_mmap_layout(mm, &current->signal->rlim[RLIMIT_STACK]);
	kthread_use_mm(mm);
	/* Drop kthread_use_mm()'s reference now, as the thread never calls kthread_unuse_mm(). */
	mmdrop(mm);
}

static void build_address_space(struct kunit *test)
{
	struct test_frame __user *frames;
	struct test_frame frame;
	int i;

	attach_mm(test);
	env.text = kunit_vm_mmap(test, NULL, 0, 2 * PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				 MAP_PRIVATE | MAP_ANONYMOUS, 0);
	KUNIT_ASSERT_TRUE(test, env.text && !IS_ERR_VALUE(env.text));
	/* Unlike copy_to_user(), access_remote_vm() flushes the instruction cache. */
	KUNIT_ASSERT_EQ(test, access_remote_vm(current->mm, env.text, (void *)arch_test_loop,
					       sizeof(arch_test_loop), FOLL_WRITE),
			sizeof(arch_test_loop));

	env.end = UNWIND_USER_END_NO_TABLE;
	if (!follows_frame_pointers())
		map_text_with_table(test);

	/*
	 * The pc is the first frame, so NR_FRAMES frames need only NR_FRAMES - 1 records.  The
	 * last record points to untouched memory, whose zeros end the walk.
	 */
	env.stack = env.text + PAGE_SIZE;
	frames = (struct test_frame __user *)env.stack;
	for (i = 1; i < NR_FRAMES; i++) {
		frame.fp = (unsigned long)&frames[i];
		frame.ra = env.text + i;
		KUNIT_ASSERT_EQ(test, copy_to_user(&frames[i - 1], &frame, sizeof(frame)), 0);
	}
}

static int case_init(struct kunit *test)
{
	int i;

	memset(&env, 0, sizeof(env));
	env.test = test;
	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	env.cpus[0] = cpumask_first(cpu_online_mask);
	env.cpus[1] = cpumask_next(env.cpus[0], cpu_online_mask);

	build_address_space(test);
	for (i = 0; i < NR_TRACERS; i++) {
		env.tracers[i].tracer.deliver = test_deliver;
		env.tracers[i].tracer.max_depth = UNWIND_DEFAULT_DEPTH;
		test_register(&env.tracers[i]);
	}
	return 0;
}

static void case_exit(struct kunit *test)
{
	int i;

	for (i = 0; i < NR_TRACERS; i++)
		test_unregister(&env.tracers[i]);
	if (env.task)
		put_task_struct(env.task);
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
