// SPDX-License-Identifier: GPL-2.0
/* The list of the tracers that may ask for user stacks. */
#include <linux/export.h>
#include <linux/sysctl.h>

#include "registry.h"

/* Both lists are read under RCU, and changed under tracers_lock. */
DEFINE_HASHTABLE(unwind_tracers, UNWIND_TRACER_HASH_BITS);
static HLIST_HEAD(exit_watchers);
static unsigned long last_tracer_id;
static DEFINE_SPINLOCK(tracers_lock);

unsigned int unwind_depth_cap __read_mostly = UNWIND_MAX_DEPTH;

/**
 * unwind_deferred_max_depth - the administrator's cap on the frames of a stack
 *
 * Context: Any.
 * Return: The value of kernel.unwind_user_max_depth.
 */
unsigned int unwind_deferred_max_depth(void)
{
	return READ_ONCE(unwind_depth_cap);
}
EXPORT_SYMBOL_GPL(unwind_deferred_max_depth);

/**
 * unwind_deferred_register - let a tracer ask for user stacks
 * @tracer: The tracer, with its public fields set.  It must stay allocated until it is
 *	unregistered.
 *
 * Context: Task context.
 * Return: 0, or -ENOSPC if all 2^44 ids have been used.
 */
int unwind_deferred_register(struct unwind_tracer *tracer)
{
	int err = -ENOSPC;

	tracer->watches_exits = false;
	INIT_HLIST_NODE(&tracer->watcher);

	spin_lock(&tracers_lock);
	if (last_tracer_id < FIELD_MAX(SLOT_TRACER)) {
		tracer->id = ++last_tracer_id;
		hash_add_rcu(unwind_tracers, &tracer->node, tracer->id);
		err = 0;
	}
	spin_unlock(&tracers_lock);
	return err;
}
EXPORT_SYMBOL_GPL(unwind_deferred_register);

/**
 * unwind_deferred_unregister - stop the deliveries to a tracer
 * @tracer: The tracer, which must make no more requests.  Its pending requests are dropped.
 *
 * On return the tracer's callbacks are not running and will not run again.  This waits
 * for an RCU grace period, but never for a traced task.
 *
 * Context: May sleep.
 */
void unwind_deferred_unregister(struct unwind_tracer *tracer)
{
	scoped_guard(spinlock, &tracers_lock) {
		hash_del_rcu(&tracer->node);
		hlist_del_init_rcu(&tracer->watcher);
	}
	synchronize_rcu();
}
EXPORT_SYMBOL_GPL(unwind_deferred_unregister);

/**
 * unwind_deferred_watch_exits - let a tracer ask for a stack after a task has lost its mm
 * @tracer: A registered tracer.
 * @on: True to start watching exits, false to stop.
 *
 * Most of the work of an exit comes after the mm has gone, when no walk is possible.  So while
 * a tracer watches exits, a task walks its stack beforehand and keeps the result, unless
 * &unwind_tracer.wants_exit returns false.  If no walk was made and the tracer asks anyway, it
 * gets an empty stack that is marked as unreadable.
 *
 * Context: Task context.
 */
void unwind_deferred_watch_exits(struct unwind_tracer *tracer, bool on)
{
	spin_lock(&tracers_lock);
	WRITE_ONCE(tracer->watches_exits, on);
	/*
	 * Keep a tracer on the list until it is unregistered, even with @on false.  If it were
	 * removed, it could be added again only after an RCU grace period.
	 */
	if (on && hlist_unhashed(&tracer->watcher))
		hlist_add_head_rcu(&tracer->watcher, &exit_watchers);
	spin_unlock(&tracers_lock);
}
EXPORT_SYMBOL_GPL(unwind_deferred_watch_exits);

/*
 * Returns whether any tracer watches exits.  Raises *@depth to the most frames that any such
 * tracer wants from current.
 */
bool unwind_exit_is_watched(unsigned int *depth)
{
	struct unwind_tracer *tracer;
	bool watched = false;

	guard(rcu)();
	hlist_for_each_entry_rcu(tracer, &exit_watchers, watcher) {
		if (!READ_ONCE(tracer->watches_exits))
			continue;
		watched = true;
		if (!tracer->wants_exit || tracer->wants_exit(tracer))
			*depth = max(*depth, unwind_tracer_depth(tracer));
	}
	return watched;
}

static unsigned int depth_cap_max = UNWIND_MAX_DEPTH;

static struct ctl_table unwind_sysctls[] = {
	{
		.procname	= "unwind_user_max_depth",
		.data		= &unwind_depth_cap,
		.maxlen		= sizeof(unwind_depth_cap),
		.mode		= 0644,
		.proc_handler	= proc_douintvec_minmax,
		.extra1		= SYSCTL_ONE,
		.extra2		= &depth_cap_max,
	},
};

static int __init unwind_tracer_sysctl_init(void)
{
	register_sysctl_init("kernel", unwind_sysctls);
	return 0;
}
subsys_initcall(unwind_tracer_sysctl_init);
