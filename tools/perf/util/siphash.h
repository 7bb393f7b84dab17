/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SIPHASH_H
#define __PERF_SIPHASH_H

#include <stddef.h>
#include <linux/types.h>

u64 siphash(const void *data, size_t size, const u64 key[2]);
u64 siphash13(const void *data, size_t size, const u64 key[2]);

#endif /* __PERF_SIPHASH_H */
