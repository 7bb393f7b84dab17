/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONVERT_BYTES_H
#define __PERF_SFRAME_CONVERT_BYTES_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>

/**
 * struct sframe_bytes - a buffer that grows, also used as an array of structs
 * @data: The contents.  The owner frees them.
 * @size: The number of bytes in use.
 * @room: The number of bytes allocated.
 * @failed: An allocation has failed, and nothing has been appended since.  So a caller can
 *	append many times and check once.
 *
 * A buffer of all zeroes is empty.
 */
struct sframe_bytes {
	u8	*data;
	size_t	size;
	size_t	room;
	bool	failed;
};

void sframe_bytes__put(struct sframe_bytes *bytes, const void *data, size_t size);

#endif /* __PERF_SFRAME_CONVERT_BYTES_H */
