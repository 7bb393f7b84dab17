/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_CLOSE_FDS_H
#define __PERF_SFRAME_CONVERT_CLOSE_FDS_H

void __sframe_close_all_but(const int *kept);
#define sframe_close_all_but(...)	__sframe_close_all_but((const int[]) { __VA_ARGS__, -1 })

#endif /* __PERF_SFRAME_CONVERT_CLOSE_FDS_H */
