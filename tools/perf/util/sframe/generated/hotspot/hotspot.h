/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules and names for the code of HotSpot, which is OpenJDK's JVM, from its memory alone.
 *
 *   blob.c         finds what is at an address in the code cache, and has the rules for stubs
 *   interpreter.c  the rules for interpreted frames
 *   nmethod.c      the rules for compiled methods
 *   scopes.c       their inlined methods and lines
 *   method.c       the name and the lines of one method
 *   vm.c           the layout of the JVM's structures
 */
#ifndef __PERF_GENERATED_HOTSPOT_H
#define __PERF_GENERATED_HOTSPOT_H

#include "../answer.h"

#define HOTSPOT_SYMBOL	"gHotSpotVMStructs"

bool hotspot__open(void);
bool hotspot__answer(const struct unwind_generated_request *request, struct gen_answer *answer);

#endif /* __PERF_GENERATED_HOTSPOT_H */
