/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_NAMES_MEMBER_SYMBOLS_H
#define __PERF_SFRAME_NAMES_MEMBER_SYMBOLS_H

struct dso;

int dso__add_member_symbols(struct dso *dso, int fd, const char *path);

#endif /* __PERF_SFRAME_NAMES_MEMBER_SYMBOLS_H */
