/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MKDIR_OWNER_H
#define __PERF_MKDIR_OWNER_H

void mkdir_for_owner(const char *name);

#endif /* __PERF_MKDIR_OWNER_H */
