// SPDX-License-Identifier: GPL-2.0
/* The converter's growing buffer. */
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#include "bytes.h"

/* Appends @size bytes.  If memory runs out, sets @bytes->failed instead. */
void sframe_bytes__put(struct sframe_bytes *bytes, const void *data, size_t size)
{
	if (bytes->failed || !size)
		return;
	if (size > bytes->room - bytes->size) {
		size_t room = max(2 * bytes->room, bytes->size + size);
		void *bigger = realloc(bytes->data, room);

		if (!bigger) {
			bytes->failed = true;
			return;
		}
		bytes->data = bigger;
		bytes->room = room;
	}
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}
