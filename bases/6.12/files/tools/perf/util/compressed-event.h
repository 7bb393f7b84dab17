/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_COMPRESSED_EVENT_H
#define __PERF_COMPRESSED_EVENT_H

#include <byteswap.h>
#include <linux/kernel.h>
#include <perf/event.h>

/**
 * perf_event__compressed_data - find the payload of a compressed record
 * @event: A PERF_RECORD_COMPRESSED or PERF_RECORD_COMPRESSED2.  The latter is padded, so its
 *	payload is preceded by a length.
 * @header: The header of @event, in host byte order.
 * @swap: Whether the rest of @event is in the other byte order.
 * @size: Set to the size of the payload, which never reaches beyond the record.
 *
 * Return: The start of the payload.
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
