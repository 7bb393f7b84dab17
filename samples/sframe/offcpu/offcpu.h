/* SPDX-License-Identifier: GPL-2.0 */
#ifndef OFFCPU_H
#define OFFCPU_H

/**
 * struct sleep - the time off the CPU under one cookie, and so with one user stack
 * @total_ns: That of the sleeps which have ended.
 * @since_ns: When the present one began, or 0.
 * @exec_id: Changes when the process execs, and its addresses come to mean something else.
 * @comm: The thread's name.
 */
struct sleep {
	__u64	total_ns;
	__u64	since_ns;
	__u64	exec_id;
	char	comm[16];
};

#endif /* OFFCPU_H */
