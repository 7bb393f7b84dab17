/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_FRAME_H
#define __PERF_FTRACE_FRAME_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

struct hashmap;

/**
 * struct ftrace_frame - a user frame, as a user_unwind_stack event gives it
 * @ip: Its address.
 * @file: Its line of the event's names, with no newline.  NULL if it has none.
 * @offset: Where @ip is in that file.
 * @first: It is the innermost frame.
 * @after: The instruction of interest is the one that ends at @ip.
 */
struct ftrace_frame {
	u64		ip;
	const char	*file;
	u64		offset;
	bool		first;
	bool		after;
};

struct hashmap *ftrace_files__new(void);
void ftrace_files__delete(struct hashmap *files);
void ftrace_frame__fprintf(const struct ftrace_frame *frame, struct hashmap *files, bool lines,
			   FILE *fp);

#endif /* __PERF_FTRACE_FRAME_H */
