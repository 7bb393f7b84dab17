/* SPDX-License-Identifier: GPL-2.0 */
/* Rules and names that a JIT compiler has published for debuggers, exceptions or profilers. */
#ifndef __PERF_GENERATED_PUBLISHED_H
#define __PERF_GENERATED_PUBLISHED_H

#include "../answer.h"

bool gen_jitdump__open(int pid);
void gen_published__locate(void);
bool gen_published__answer(const struct unwind_generated_request *request,
			   struct gen_answer *answer);

#endif /* __PERF_GENERATED_PUBLISHED_H */
