/* SPDX-License-Identifier: GPL-2.0 */
/* A file whose server can be made to hang. */
#ifndef SELFTESTS_UNWIND_FUSE_H
#define SELFTESTS_UNWIND_FUSE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Shared with the last server.  Worse than being stopped, it can take reads and keep them. */
extern struct fuse_server {
	pid_t		pid;
	atomic_bool	never_answers;
	atomic_bool	never_opens;
	atomic_int	unanswered;
} *fuse_server;

/* For the servers yet to start.  Without this, even starting a read waits for the server. */
extern bool fuse_reads_async;

/*
 * Returns a descriptor for a file with @size bytes from @data, or a negative errno.
 * The caller gets a new mount namespace.
 */
int fuse_file_open(const void *data, size_t size);

#endif /* SELFTESTS_UNWIND_FUSE_H */
