// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/PID/task/TID/callchain: the present stack of a thread.
 *
 * The reading process makes a request on the thread's behalf.  A thread that is running soon
 * answers the request itself.  From any other thread the reading process collects the stack.
 */
#include <linux/capability.h>
#include <linux/completion.h>
#include <linux/init.h>
#include <linux/list.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/stacktrace.h>
#include <linux/unwind_interp.h>
#include <linux/unwind_remote.h>

#include <asm/irq_regs.h>

#include "../registry/pending.h"

#define MAX_KERNEL_FRAMES	128
/* A running thread gets this long to answer, before its stack is collected. */
#define OWN_WALK_MS		20
#define MAX_TRIES		50

/**
 * struct query - one read of the file
 * @node: In @queries.
 * @collector: Walks the thread if it does not answer.
 * @task: The thread.
 * @with_kernel: Whether the reading process may see the thread's kernel frames.
 * @err: The result of the request.
 * @cookie: The cookie, if the request has succeeded.
 * @running: The thread was on a CPU at the time of the request.
 * @nr_kernel: How many frames @kernel has.
 * @kernel: The thread's kernel stack at the time of the request.
 * @answered: Completed once @status, @nr and @ips are set.
 * @status: UNWIND_USER_STATUS_*.
 * @name_queue: The reading process's name queue, or 0.
 * @interp: If @name_queue is set, a buffer for the largest possible interpreter stack.  Its
 *	status stays 0 until frames are stored in it.
 * @nr: How many frames @ips has.
 * @ips: The thread's user stack.
 */
struct query {
	struct list_head	node;
	struct unwind_collector	collector;
	struct task_struct	*task;
	bool			with_kernel;
	int			err;
	u64			cookie;
	bool			running;
	unsigned int		nr_kernel;
	unsigned long		kernel[MAX_KERNEL_FRAMES];
	struct completion	answered;
	unsigned int		status;
	u64			name_queue;
	struct unwind_interp_stack *interp;
	unsigned int		nr;
	unsigned long		ips[UNWIND_MAX_DEPTH];
};

static LIST_HEAD(queries);
static DEFINE_SPINLOCK(queries_lock);

static void copy_interp(struct query *query, const struct unwind_stack *stack)
{
	const struct unwind_interp_stack *interp = unwind_interp_frames(stack, query->name_queue);

	if (!interp)
		return;
	*query->interp = *interp;
	memcpy(query->interp->frames, interp->frames, flex_array_size(interp, frames, interp->nr));
}

static void deliver(struct unwind_tracer *tracer, const struct unwind_stack *stack)
{
	struct query *query;

	spin_lock(&queries_lock);
	list_for_each_entry(query, &queries, node) {
		if (query->task != stack->task || READ_ONCE(query->cookie) != stack->cookie ||
		    query->status)
			continue;
		query->status = unwind_stack_status(stack, stack->nr);
		query->nr = stack->nr;
		if (stack->nr)
			memcpy(query->ips, stack->ips, stack->nr * sizeof(*stack->ips));
		copy_interp(query, stack);
		complete_all(&query->answered);
	}
	spin_unlock(&queries_lock);
}

static struct unwind_tracer tracer = {
	.deliver	= deliver,
	.max_depth	= UNWIND_MAX_DEPTH,
	.name_queue	= UNWIND_INTERP_ANY_QUEUE,
};

static int deliver_collected(struct unwind_collector *collector, const struct unwind_stack *stack)
{
	deliver(collector->tracer, stack);
	return 0;
}

static unsigned int save_kernel_stack(struct task_struct *task, unsigned long *frames)
{
#ifdef CONFIG_STACKTRACE
	struct pt_regs *regs = task == current && in_hardirq() ? get_irq_regs() : NULL;

	if (!regs)
		return stack_trace_save_tsk(task, frames, MAX_KERNEL_FRAMES, 0);
	if (!user_mode(regs))
		return stack_trace_save_regs(regs, frames, MAX_KERNEL_FRAMES, 0);
#endif
	return 0;
}

/* Takes the kernel stack and requests the user stack, so that both show the same instant. */
static void ask(struct task_struct *task, void *data)
{
	struct query *query = data;
	u64 cookie = 0;

	query->running = task == current && in_hardirq();
	query->err = unwind_request_remote(&tracer, task, &cookie);
	WRITE_ONCE(query->cookie, cookie);
	query->nr_kernel = query->with_kernel ? save_kernel_stack(task, query->kernel) : 0;
}

/*
 * Requests the stack, if current may ptrace the thread.  The stack arrives after the check, but
 * exec ends the cookie, so the stack cannot belong to a more privileged program.
 */
static int ask_if_allowed(struct query *query)
{
	struct task_struct *task = query->task;
	int err;

	err = down_read_killable(&task->signal->exec_update_lock);
	if (err)
		return err;
	if (ptrace_may_access(task, PTRACE_MODE_ATTACH_FSCREDS))
		unwind_call_on_task(task, ask, query);
	else
		err = -EPERM;
	up_read(&task->signal->exec_update_lock);
	return err;
}

static int await_answer(struct query *query)
{
	unsigned int tries;
	long ret;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		if (tries || !query->running) {
			ret = unwind_deferred_collect(&query->collector, query->task);
			if (ret)
				return ret;
		}
		ret = wait_for_completion_killable_timeout(&query->answered,
							   msecs_to_jiffies(OWN_WALK_MS));
		if (ret)
			return min(ret, 0L);

		/*
		 * All readers of this file share one tracer.  Another reader's collection may
		 * have cancelled the request, so ask again.
		 */
		if (!unwind_deferred_pending(&tracer, query->task) &&
		    !completion_done(&query->answered)) {
			ret = ask_if_allowed(query);
			if (ret || query->err)
				return ret;
		}
	}
	return -EAGAIN;
}

static void show_interp(struct seq_file *m, const struct unwind_interp_stack *interp)
{
	const struct unwind_interp_frame *frame;

	seq_printf(m, "interpreter 0x%llx 0x%llx 0x%llx %s\n", interp->tag, interp->text_start,
		   interp->text_end, unwind_user_end_name(interp->status));
	for (frame = interp->frames; frame < interp->frames + interp->nr; frame++)
		seq_printf(m, "function 0x%llx %d %u %u\n", frame->function,
			   UNWIND_INTERP_POSITION(frame->where), UNWIND_INTERP_NATIVE(frame->where),
			   UNWIND_INTERP_KIND(frame->where));
}

static void show(struct seq_file *m, const struct query *query)
{
	unsigned int i;

	for (i = 0; i < query->nr_kernel; i++)
		seq_printf(m, "kernel %pB\n", (void *)query->kernel[i]);
	if (query->err) {
		seq_puts(m, "end none\n");
		return;
	}

	for (i = 0; i < query->nr; i++)
		seq_printf(m, "user 0x%lx\n", query->ips[i]);
	if (query->interp && query->interp->status)
		show_interp(m, query->interp);
	seq_printf(m, "end %s%s\n", unwind_user_end_name(query->status & UNWIND_USER_STATUS_END),
		   query->status & UNWIND_USER_STATUS_GUESSED ? " guessed" : "");
}

/**
 * proc_pid_callchain - show the present stack of a thread
 * @m: The open file.
 * @ns: Unused.
 * @pid: Unused.
 * @task: The thread.
 *
 * Context: May sleep.
 * Return: 0 or a negative error.
 */
int proc_pid_callchain(struct seq_file *m, struct pid_namespace *ns, struct pid *pid,
		       struct task_struct *task)
{
	struct query *query __free(kvfree) = kvzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	struct unwind_interp_stack *interp __free(kvfree) = NULL;
	bool has_stack;
	int err;

	if (!query)
		return -ENOMEM;
	query->name_queue = unwind_interp_own_queue();
	if (query->name_queue) {
		interp = kvmalloc(struct_size(interp, frames, UNWIND_INTERP_MAX_FRAMES),
				  GFP_KERNEL_ACCOUNT);
		if (!interp)
			return -ENOMEM;
		interp->status = 0;
		query->interp = interp;
	}
	query->task = task;
	query->collector.tracer = &tracer;
	query->collector.deliver = deliver_collected;
	init_completion(&query->answered);

	/*
	 * Hold the thread's kernel stack here.  Otherwise ask() could drop the last reference to
	 * it, and so free it, under the scheduler's locks.
	 */
	has_stack = try_get_task_stack(task);
	query->with_kernel = has_stack && file_ns_capable(m->file, &init_user_ns, CAP_SYS_ADMIN);

	scoped_guard(spinlock, &queries_lock)
		list_add(&query->node, &queries);
	err = ask_if_allowed(query);
	if (!err && !query->err)
		err = await_answer(query);
	scoped_guard(spinlock, &queries_lock)
		list_del(&query->node);
	if (has_stack)
		put_task_stack(task);

	if (!err && query->err == -EBUSY)
		err = -EBUSY;
	if (!err)
		show(m, query);
	return err;
}

static int __init unwind_proc_init(void)
{
	return unwind_deferred_register(&tracer);
}
subsys_initcall(unwind_proc_init);
