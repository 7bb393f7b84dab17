/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_GENERATED_WORKER_H
#define __PERF_GENERATED_WORKER_H

#include "answer.h"

void gen_worker__answer(const struct unwind_generated_request *request, int maps_fd,
			struct gen_answer *answer);
bool gen_worker__run(int map);

#endif /* __PERF_GENERATED_WORKER_H */
