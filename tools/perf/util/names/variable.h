/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_NAMES_VARIABLE_H
#define __PERF_NAMES_VARIABLE_H

#include <linux/types.h>

struct symbol;
struct thread;

struct symbol *thread__find_variable(struct thread *thread, u64 addr, u64 *offset);

#endif /* __PERF_NAMES_VARIABLE_H */
