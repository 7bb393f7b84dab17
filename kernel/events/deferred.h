/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_EVENTS_DEFERRED_H
#define _KERNEL_EVENTS_DEFERRED_H

#include <linux/perf_event.h>
#include <uapi/linux/unwind_user.h>

#ifdef CONFIG_UNWIND_USER

int perf_deferred_check_attr(struct perf_event_attr *attr);
int perf_deferred_init_event(struct perf_event *event);
void perf_deferred_free_event(struct perf_event *event);
int perf_deferred_set_format(struct perf_event *event, unsigned long format);
int perf_deferred_flush(struct perf_event *event, unsigned long flags);
void perf_deferred_disable_begin(struct perf_event *event);
void perf_deferred_disable_end(struct perf_event *event);
void perf_deferred_task_disable_begin(struct perf_event *event);
void perf_deferred_task_disable_end(void);
bool __perf_deferred_must_throttle(struct pt_regs *regs);
struct perf_callchain_entry *perf_deferred_callchain(struct perf_event *event,
						     struct pt_regs *regs,
						     bool kernel, u32 max_stack);

/**
 * perf_deferred_must_throttle - whether deferred walks have had their share of this CPU
 * @event: Has overflowed.
 * @interrupt: As the throttle argument of the overflow.
 * @regs: Of the overflow.
 *
 * An event that counts each occurrence of something in software is never throttled for its
 * samples, and so is not for their stacks.
 *
 * Context: That of an overflow.
 * Return: True if the event must take no sample, and be throttled.
 */
static inline bool perf_deferred_must_throttle(struct perf_event *event, bool interrupt,
					       struct pt_regs *regs)
{
	return event->attr.defer_callchain && (interrupt || event->attr.freq) &&
	       __perf_deferred_must_throttle(regs);
}

/* In core.c, which owns the lists. */
void perf_iterate_sb_task(struct task_struct *task,
			  void (*output)(struct perf_event *event, void *data), void *data);
void perf_iterate_cpu(void (*output)(struct perf_event *event, void *data), void *data);

#else /* !CONFIG_UNWIND_USER */

/* To accept the bits and ignore them would hide broken stacks from the user. */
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

static inline int perf_deferred_flush(struct perf_event *event, unsigned long flags)
{
	return -ENOTTY;
}

static inline void perf_deferred_disable_begin(struct perf_event *event) { }
static inline void perf_deferred_disable_end(struct perf_event *event) { }
static inline void perf_deferred_task_disable_begin(struct perf_event *event) { }
static inline void perf_deferred_task_disable_end(void) { }

static inline bool perf_deferred_must_throttle(struct perf_event *event, bool interrupt,
					       struct pt_regs *regs)
{
	return false;
}

static inline struct perf_callchain_entry *
perf_deferred_callchain(struct perf_event *event, struct pt_regs *regs, bool kernel,
			u32 max_stack)
{
	return NULL;
}

#endif /* CONFIG_UNWIND_USER */

#endif /* _KERNEL_EVENTS_DEFERRED_H */
