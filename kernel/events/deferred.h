/* SPDX-License-Identifier: GPL-2.0 */
/* The interface between core.c and the code for deferred user callchains. */
#ifndef _KERNEL_EVENTS_DEFERRED_H
#define _KERNEL_EVENTS_DEFERRED_H

#include <linux/perf_event.h>
#include <uapi/linux/unwind_interp.h>
#include <uapi/linux/unwind_user.h>

#ifdef CONFIG_UNWIND_USER

int perf_deferred_check_attr(struct perf_event_attr *attr);
int perf_deferred_init_event(struct perf_event *event);
void perf_deferred_free_event(struct perf_event *event);
int perf_deferred_set_format(struct perf_event *event, unsigned long format);
int perf_deferred_set_interp(struct perf_event *event, unsigned long on);
struct perf_callchain_entry *perf_deferred_callchain(struct perf_event *event,
						     struct pt_regs *regs,
						     bool kernel, u32 max_stack);

/* The iterators are in core.c, because the lists of events are private to that file. */
void perf_iterate_sb_task(struct task_struct *task,
			  void (*output)(struct perf_event *event, void *data), void *data);
void perf_iterate_cpu(void (*output)(struct perf_event *event, void *data), void *data);

#else /* !CONFIG_UNWIND_USER */

/* Refuse the attributes.  If they were ignored, the user would get broken stacks unawares. */
static inline int perf_deferred_check_attr(struct perf_event_attr *attr)
{
	return attr->defer_callchain || attr->defer_output ? -EINVAL : 0;
}

static inline int perf_deferred_init_event(struct perf_event *event) { return 0; }
static inline void perf_deferred_free_event(struct perf_event *event) { }

static inline int perf_deferred_set_format(struct perf_event *event, unsigned long format)
{
	return -ENOTTY;
}

static inline int perf_deferred_set_interp(struct perf_event *event, unsigned long on)
{
	return -ENOTTY;
}

static inline struct perf_callchain_entry *
perf_deferred_callchain(struct perf_event *event, struct pt_regs *regs, bool kernel,
			u32 max_stack)
{
	return NULL;
}

#endif /* CONFIG_UNWIND_USER */

bool __perf_deferred_must_throttle(struct pt_regs *regs);

/**
 * perf_deferred_must_throttle - tell whether deferred walks have used up their share of this CPU
 * @event: An event that has overflowed.
 * @interrupt: The throttle argument of __perf_event_overflow().
 * @regs: The registers at the overflow.
 *
 * perf never throttles a software event that samples each occurrence, so the cost of the
 * stacks does not throttle such an event either.
 *
 * Context: That of the overflow, which can be an NMI.
 * Return: True if @event must drop this sample and be throttled.
 */
static inline bool perf_deferred_must_throttle(struct perf_event *event, bool interrupt,
					       struct pt_regs *regs)
{
	return IS_ENABLED(CONFIG_UNWIND_USER) && event->attr.defer_callchain &&
	       (interrupt || event->attr.freq) && __perf_deferred_must_throttle(regs);
}

#ifdef CONFIG_UNWIND_USER_REMOTE

int perf_deferred_flush(struct perf_event *event, unsigned long flags);
void perf_deferred_disable_begin(struct perf_event *event);
void perf_deferred_disable_end(struct perf_event *event);
void perf_deferred_task_disable_begin(struct perf_event *event);
void perf_deferred_task_disable_end(void);

#else /* !CONFIG_UNWIND_USER_REMOTE */

static inline int perf_deferred_flush(struct perf_event *event, unsigned long flags)
{
	return -ENOTTY;
}

static inline void perf_deferred_disable_begin(struct perf_event *event) { }
static inline void perf_deferred_disable_end(struct perf_event *event) { }
static inline void perf_deferred_task_disable_begin(struct perf_event *event) { }
static inline void perf_deferred_task_disable_end(void) { }

#endif /* CONFIG_UNWIND_USER_REMOTE */

#endif /* _KERNEL_EVENTS_DEFERRED_H */
