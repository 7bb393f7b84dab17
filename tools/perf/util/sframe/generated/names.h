/* SPDX-License-Identifier: GPL-2.0 */
/* Writing the name of a block, in the form that util/interp/scopes.h describes. */
#ifndef __PERF_GENERATED_NAMES_H
#define __PERF_GENERATED_NAMES_H

#include "answer.h"
#include "util/interp/scopes.h"

void gen_names__begin(void);
int gen_names__add_function(const char *name, const char *file);
int gen_names__add_scope(int parent, int function, u32 line);
void gen_names__add_row(u32 start, int scope);
void gen_names__finish(struct gen_answer *answer, enum interp_runtime_id runtime);

#endif /* __PERF_GENERATED_NAMES_H */
