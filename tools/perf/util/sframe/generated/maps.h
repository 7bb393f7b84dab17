/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules and names for code that a process generates.  This header is their whole interface to the
 * side table server.  Each file calls only those that are listed after it:
 *
 *   maps.c     takes the kernel's code maps, and starts a worker for each that has requests
 *   worker.c   answers the requests of one process
 *   hotspot/   the code of a JVM
 *   published/ the CFI and names that other compilers publish
 *   infer.c    code that has no CFI
 *   names.c    the name of a block
 *   answer.c   its rows and guards
 *   probe.c    the rule at one instruction, from the way to a return
 *   flow.c     the rules at the instructions that one leads to
 *   state.c    what an instruction does to a rule
 *   op-*.c     the instructions of each architecture
 *   symbols.c  the process's exported symbols
 *   memory.c   its memory
 */
#ifndef __PERF_GENERATED_MAPS_H
#define __PERF_GENERATED_MAPS_H

#include <stdbool.h>

int gen_maps__open(int supplier);
int gen_maps__timeout(int timeout);
void gen_maps__serve(bool ready, int log);

#endif /* __PERF_GENERATED_MAPS_H */
