/* SPDX-License-Identifier: GPL-2.0 */
/* A file whose server can be made to hang. */
#ifndef SELFTESTS_UNWIND_FUSE_H
#define SELFTESTS_UNWIND_FUSE_H

#include <stdatomic.h>
#include <stddef.h>
#include <sys/types.h>

/* Shared with the last server.  Worse than being stopped, it can take reads and keep them. */
extern struct fuse_server {
	atomic_bool	never_answers;
	atomic_int	unanswered;
} *fuse_server;

/*
 * Returns a descriptor for a file with @size bytes from @data, or a negative errno.
 * Reads hang while process *@server is stopped.  The caller gets a new mount namespace.
 */
int fuse_file_open(const void *data, size_t size, pid_t *server);

#endif /* SELFTESTS_UNWIND_FUSE_H */
