/* SPDX-License-Identifier: GPL-2.0 */
/* The result of a task's last walk, kept so that all tracers share one walk for a cookie. */
#ifndef _KERNEL_UNWIND_BUFFER_H
#define _KERNEL_UNWIND_BUFFER_H

#include <linux/unwind_deferred.h>

void unwind_buffer_fill(struct unwind_buffer **buffer, u64 cookie, unsigned int depth,
			struct unwind_reader *reader, const struct pt_regs *regs, bool trust_fp);
void unwind_buffer_add_interp(struct unwind_buffer **buffer, u64 wanted, unsigned int depth,
			      struct unwind_reader *reader, const struct pt_regs *regs,
			      bool trust_fp);
void unwind_buffer_view(const struct unwind_buffer *buffer, unsigned int depth,
			struct unwind_stack *stack);
void unwind_buffer_give_up(struct unwind_buffer **buffer);
struct unwind_buffer *unwind_buffer_alloc(void);
void unwind_buffer_copy(struct unwind_buffer *to, const struct unwind_buffer *from);
void unwind_buffer_free(struct unwind_buffer *buffer);

#endif /* _KERNEL_UNWIND_BUFFER_H */
