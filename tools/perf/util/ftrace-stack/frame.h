/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_FRAME_H
#define __PERF_FTRACE_STACK_FRAME_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

struct hashmap;

/**
 * struct ftrace_frame - a user frame, as a user_unwind_stack record gives it
 * @ip: The frame's address.
 * @file: The build ID and path of the file that is mapped at @ip: one line of the record's
 *	names field, without the newline.  NULL if the record names no file for this frame.
 * @offset: The position of @ip in that file.
 * @innermost: This is the first frame of the stack.
 * @after_call: @ip follows a call or a system call instruction.  If false, @ip is an exact pc.
 */
struct ftrace_frame {
	u64		ip;
	const char	*file;
	u64		offset;
	bool		innermost;
	bool		after_call;
};

struct hashmap *ftrace_files__new(void);
void ftrace_files__delete(struct hashmap *files);
void ftrace_frame__fprintf(const struct ftrace_frame *frame, struct hashmap *files, bool srcline,
			   FILE *fp);

#endif /* __PERF_FTRACE_STACK_FRAME_H */
