/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_UNWIND_GENERATED_REQUEST_H
#define _KERNEL_UNWIND_GENERATED_REQUEST_H

#include <linux/spinlock.h>
#include <linux/wait.h>
#include <uapi/linux/unwind_generated.h>

#define CODE_MAX_REQUESTS	64

struct unwind_reader;
struct unwind_supplier;

/**
 * struct code_requests - the unanswered requests of one code map
 * @lock: Protects the other members.
 * @wait: Where the supplier polls.
 * @closed: The code map has been closed, so new requests are refused.
 * @nr: How many entries of @list are in use.
 * @list: The requests, oldest first.  A request stays until a block covers its address.
 */
struct code_requests {
	spinlock_t			lock;	/* for nr and list */
	wait_queue_head_t		wait;
	bool				closed;
	unsigned int			nr;
	struct unwind_generated_request	list[CODE_MAX_REQUESTS];
};

void code_requests_init(struct code_requests *requests);
bool code_requests_add(struct code_requests *requests,
		       const struct unwind_generated_request *request);
bool code_requests_peek(struct code_requests *requests, struct unwind_generated_request *request);
void code_requests_close(struct code_requests *requests);
void code_requests_end(struct code_requests *requests, u64 start, u64 end);
bool code_requests_wait(struct code_requests *requests, u64 addr, struct unwind_supplier *supplier,
			struct unwind_reader *reader);

#endif /* _KERNEL_UNWIND_GENERATED_REQUEST_H */
