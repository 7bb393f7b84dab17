/* SPDX-License-Identifier: GPL-2.0 */
/* A file whose server can be made to hang. */
#ifndef SELFTESTS_UNWIND_FUSE_H
#define SELFTESTS_UNWIND_FUSE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/*
 * Controls the latest server, with which this memory is shared.  The server can be told to
 * accept reads or opens and never answer them, which is worse than being stopped.
 */
extern struct fuse_server {
	pid_t		pid;
	atomic_bool	never_answers;
	atomic_bool	never_opens;
	atomic_int	unanswered;
} *fuse_server;

/* Makes later servers offer FUSE_ASYNC_READ. Without it, even starting a read waits. */
extern bool fuse_reads_async;

/*
 * Returns a descriptor for a file with @size bytes from @data, or a negative errno.
 * The caller gets a new mount namespace.
 */
int fuse_file_open(const void *data, size_t size);

#endif /* SELFTESTS_UNWIND_FUSE_H */
