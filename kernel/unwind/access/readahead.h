/* SPDX-License-Identifier: GPL-2.0 */
/* Bringing the bytes of a file into the page cache for a walk. */
#ifndef _KERNEL_UNWIND_READAHEAD_H
#define _KERNEL_UNWIND_READAHEAD_H

#include "reader.h"

struct file;

bool unwind_file_has_server(const struct file *file);
bool unwind_may_block_on(const struct unwind_reader *reader, const struct file *file);
void unwind_start_read(struct file *file, u64 pos, size_t len);
int unwind_worker_read(struct unwind_reader *reader, struct file *file, u64 pos, size_t len);
void unwind_worker_prefetch(struct file *file, u64 pos, size_t len);

#endif /* _KERNEL_UNWIND_READAHEAD_H */
