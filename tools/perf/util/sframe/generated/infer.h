/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_GENERATED_INFER_H
#define __PERF_GENERATED_INFER_H

#include "answer.h"

bool gen_infer(const struct unwind_generated_request *request, bool is_jvm,
	       struct gen_answer *answer);

#endif /* __PERF_GENERATED_INFER_H */
