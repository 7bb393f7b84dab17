/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CALL_SITE_H
#define __PERF_CALL_SITE_H

#include <linux/types.h>

struct thread;

u64 thread__call_site(struct thread *thread, u64 ip, u64 callee);

#endif /* __PERF_CALL_SITE_H */
