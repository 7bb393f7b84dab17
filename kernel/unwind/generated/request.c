// SPDX-License-Identifier: GPL-2.0
/*
 * The queue of addresses in generated code for which walks want a block from the supplier.  All
 * functions here need task context.
 */
#include <linux/poll.h>

#include "../access/wait.h"
#include "../side/wait.h"
#include "request.h"

void code_requests_init(struct code_requests *requests)
{
	spin_lock_init(&requests->lock);
	init_waitqueue_head(&requests->wait);
}

static bool has_request(struct code_requests *requests, u64 addr)
{
	unsigned int i;

	lockdep_assert_held(&requests->lock);
	for (i = 0; i < requests->nr; i++) {
		if (requests->list[i].addr == addr)
			return true;
	}
	return false;
}

/*
 * Queues @request, unless one for the same address is queued already.  Returns false if the
 * queue is full or closed.  A later walk then asks again.
 */
bool code_requests_add(struct code_requests *requests,
		       const struct unwind_generated_request *request)
{
	scoped_guard(spinlock, &requests->lock) {
		if (has_request(requests, request->addr))
			return true;
		if (requests->closed || requests->nr == CODE_MAX_REQUESTS)
			return false;
		requests->list[requests->nr++] = *request;
	}
	wake_up_interruptible_poll(&requests->wait, EPOLLIN);
	return true;
}

/* Copies the oldest request to @request.  Returns whether there is one. */
bool code_requests_peek(struct code_requests *requests, struct unwind_generated_request *request)
{
	bool any;

	spin_lock(&requests->lock);
	any = requests->nr;
	if (any)
		*request = requests->list[0];
	spin_unlock(&requests->lock);
	return any;
}

/* Removes the requests for the addresses from @start up to @end. */
void code_requests_end(struct code_requests *requests, u64 start, u64 end)
{
	unsigned int i, nr = 0;

	spin_lock(&requests->lock);
	for (i = 0; i < requests->nr; i++) {
		if (requests->list[i].addr < start || requests->list[i].addr >= end)
			requests->list[nr++] = requests->list[i];
	}
	requests->nr = nr;
	spin_unlock(&requests->lock);
}

/* Removes all requests, and refuses any more. */
void code_requests_close(struct code_requests *requests)
{
	spin_lock(&requests->lock);
	requests->closed = true;
	requests->nr = 0;
	spin_unlock(&requests->lock);
}

struct awaited {
	struct code_requests	*requests;
	u64			addr;
};

static bool is_unanswered(void *data)
{
	struct awaited *awaited = data;
	bool found;

	spin_lock(&awaited->requests->lock);
	found = has_request(awaited->requests, awaited->addr);
	spin_unlock(&awaited->requests->lock);
	return found;
}

/* Waits for the answer about @addr, if @reader may.  Returns whether the answer has come. */
bool code_requests_wait(struct code_requests *requests, u64 addr, struct unwind_supplier *supplier,
			struct unwind_reader *reader)
{
	struct awaited awaited = { requests, addr };

	side_wait_while(supplier, reader, is_unanswered, &awaited);
	return !is_unanswered(&awaited);
}
