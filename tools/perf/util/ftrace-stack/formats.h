/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_FTRACE_STACK_FORMATS_H
#define __PERF_FTRACE_STACK_FORMATS_H

#include <tracefs.h>

#include "records.h"

struct tep_handle *ftrace_formats__load(struct tracefs_instance *instance,
					const struct ftrace_records *records);

struct tep_record ftrace_record__to_tep(struct ftrace_record *record);
struct tep_event *ftrace_record__event(struct tep_handle *tep, struct ftrace_record *record);
u64 ftrace_record__number(struct tep_event *event, const struct ftrace_record *record,
			  const char *name);
const char *ftrace_record__array(struct tep_event *event, const struct ftrace_record *record,
				 const char *name, size_t size, size_t *nr);

#endif /* __PERF_FTRACE_STACK_FORMATS_H */
