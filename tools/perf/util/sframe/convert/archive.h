/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_ARCHIVE_H
#define __PERF_SFRAME_CONVERT_ARCHIVE_H

#include "source.h"

size_t sframe_archive__libraries(int fd, struct sframe_member **members);

#endif /* __PERF_SFRAME_CONVERT_ARCHIVE_H */
