/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_COMPRESSED_EVENT_H
#define __PERF_COMPRESSED_EVENT_H

#include <byteswap.h>
#include <linux/kernel.h>
#include <perf/event.h>

/**
 * perf_event__compressed_data - find the bytes in either kind of compressed record
 * @event: The record.  One of the second kind is padded, and so has a length first.
 * @header: Its header, in our byte order.
 * @swap: The rest is in the other.
 * @size: Set to the number of bytes, all of which are within the record.
 *
 * Return: The first of them.
 */
static inline void *perf_event__compressed_data(void *event, const struct perf_event_header *header,
						bool swap, size_t *size)
{
	u64 *length = event + sizeof(*header);

	*size = header->size - sizeof(*header);
	if (header->type != PERF_RECORD_COMPRESSED2 || *size < sizeof(*length))
		return length;

	*size = min_t(u64, *size - sizeof(*length), swap ? bswap_64(*length) : *length);
	return length + 1;
}

#endif /* __PERF_COMPRESSED_EVENT_H */
