/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_SUPPLY_SERVER_H
#define __PERF_SFRAME_SUPPLY_SERVER_H

#include <stdbool.h>

#include <linux/compiler.h>

/**
 * struct sframe_server_args - what the server is started with
 * @supplier: The supplier's descriptor.
 * @control: The server's end of a socket to perf.
 * @moved_log: The descriptor of the &struct sframe_moved_log.
 * @low_priority: Workers lower their priority, except while perf is waiting for them.
 * @quick_start: When perf first waits for the server, it does not wait for the files that can be
 *	converted in parts.
 */
struct sframe_server_args {
	int	supplier;
	int	control;
	int	moved_log;
	bool	low_priority;
	bool	quick_start;
};

void __noreturn sframe_server__run(const struct sframe_server_args *args);

#endif /* __PERF_SFRAME_SUPPLY_SERVER_H */
