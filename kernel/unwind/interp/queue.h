/* SPDX-License-Identifier: GPL-2.0 */
/* The name queue, through which a supplier gets the strings of an interpreter's functions. */
#ifndef _KERNEL_UNWIND_INTERP_QUEUE_H
#define _KERNEL_UNWIND_INTERP_QUEUE_H

#include <linux/compiler.h>
#include <uapi/linux/unwind_interp.h>

struct unwind_name_queue;

#define INTERP_SENT_SETS	8192
#define INTERP_SENT_WAYS	4

/**
 * struct interp_sent - the ids of the functions that have been queued
 * @ids: A set-associative cache, with the newest id of each set first.  Read with no lock.  If
 *	an id is evicted, the only cost is that its function is queued a second time.
 */
struct interp_sent {
	u64	ids[INTERP_SENT_SETS][INTERP_SENT_WAYS];
};

static __always_inline unsigned int interp_sent_set(u64 id)
{
	return (id >> 32) % INTERP_SENT_SETS;
}

static __always_inline bool interp_was_sent(const struct interp_sent *sent, u64 id)
{
	const u64 *set = sent->ids[interp_sent_set(id)];
	int i;

	for (i = 0; i < INTERP_SENT_WAYS; i++) {
		if (READ_ONCE(set[i]) == id)
			return true;
	}
	return false;
}

u64 interp_queue_id(const struct unwind_name_queue *queue);
const struct interp_sent *interp_queue_sent(const struct unwind_name_queue *queue);
bool interp_queue_has_room(struct unwind_name_queue *queue, size_t size);
void interp_queue_add(struct unwind_name_queue *queue, const struct unwind_interp_function *entry);
bool interp_queue_tryget(struct unwind_name_queue *queue);
void interp_queue_put(struct unwind_name_queue *queue);

#endif /* _KERNEL_UNWIND_INTERP_QUEUE_H */
