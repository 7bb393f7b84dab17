/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving side tables to the kernel.
 *
 *   target.c         supplies tables for the target of a command such as 'perf record'
 *   load.c           supplies tables for 'perf sframe load'
 *   supply.c         has what those two share: the supplier, and starting the server
 *   server.c         takes the kernel's requests, and forks a worker for each
 *   pool.c           starts and supervises those workers
 *   worker.c         answers one request, within the bounds of worker-limits.c
 *   part-worker.c    answers for single pages of a large file meanwhile
 *   moved.c          answers for text that a program has copied out of its file
 *   moved-log.c      tells perf about such text, so that its functions get names
 */
#ifndef __PERF_SFRAME_SUPPLY_SUPPLY_H
#define __PERF_SFRAME_SUPPLY_SUPPLY_H

#include "../sframe.h"
#include "moved.h"

#define SFRAME_REQUEST_FLAGS	(UNWIND_SIDE_REQUESTS | UNWIND_SIDE_RANGES)

/**
 * struct sframe_supply - a supplier, and the server process that answers its requests
 * @fd: The supplier's descriptor, from PR_SUPPLY_SFRAME.
 * @machine_wide: The supplier serves every process, and not only those that it is attached to.
 * @server: The server's process ID, or 0 if there is no server.
 * @control: A socket to the server.
 * @moved: The log in which workers report text that was copied out of its file.
 * @started: When the server was started, by rdclock().
 * @quick_start: Tracing starts before the tables that can be made in parts are ready.
 * @scanned: The kernel has queued a request for each file that the target already had mapped.
 * @wait: How tasks are to wait for a table, from sframe_supply__ready() on.
 * @files: The files that 'perf sframe load' was given.  They are kept open, since the kernel drops
 *	a table when it evicts the inode.
 * @nr_files: The number of @files.
 */
struct sframe_supply {
	int	fd;
	bool	machine_wide;
	pid_t	server;
	int	control;
	struct sframe_moved_log moved;
	u64	started;
	bool	quick_start;
	bool	scanned;
	struct unwind_side_wait wait;
	int	*files;
	int	nr_files;
};

/* What is traced.  This decides whether tasks wait for their tables by default. */
enum subjects { OWN_COMMAND, RUNNING_PROCESSES, WHOLE_MACHINE };

struct sframe_supply *sframe_supply__new(bool machine_wide, unsigned long flags);
void sframe_supply__choose_wait(struct sframe_supply *supply, const struct sframe_options *options,
				enum subjects subjects);
int sframe_supply__start_server(struct sframe_supply *supply);
int sframe_supply__attach(struct sframe_supply *supply, pid_t tid);
int sframe_supply__scan(struct sframe_supply *supply, pid_t tid);
int sframe_supply__scan_machine(struct sframe_supply *supply);

#endif /* __PERF_SFRAME_SUPPLY_SUPPLY_H */
