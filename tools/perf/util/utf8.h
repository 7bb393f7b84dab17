/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the bytes that a traced program has chosen as a name into UTF-8 that is safe to show. */
#ifndef __PERF_UTF8_H
#define __PERF_UTF8_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <linux/types.h>

/* Whether @c is safe to print: not a control character, a line break or a bidirectional override */
static inline bool utf8__is_harmless(u32 c)
{
	return c >= ' ' && (c < 0x7f || c > 0x9f) && (c < 0x2028 || c > 0x202e) &&
	       (c < 0x2066 || c > 0x2069) && (c < 0xd800 || c > 0xdfff) && c <= 0x10ffff;
}

/* Returns the length of the harmless UTF-8 character that @text begins with, or 0. */
static inline size_t utf8__harmless_length(const u8 *text, size_t size)
{
	static const u32 lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t len = *text < 0x80 ? 1 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	u32 c = len == 1 ? *text : *text & (0x7f >> len);

	if (len > size || (*text & 0xc0) == 0x80 || *text >= 0xf8)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (text[i] & 0x3f);
	}
	return c >= lowest[len] && utf8__is_harmless(c) ? len : 0;
}

/*
 * Copies the harmless characters of @text to @out, and writes an octal escape for any other byte.
 * @out must have room for 4 * @size + 1 bytes.  Returns the end of the string.
 */
static inline char *utf8__escape(char *out, const char *text, size_t size)
{
	for (const u8 *pos = (const u8 *)text, *end = pos + size; pos < end;) {
		size_t len = utf8__harmless_length(pos, end - pos);

		out = len ? mempcpy(out, pos, len) : out + sprintf(out, "\\%03o", *pos);
		pos += len ?: 1;
	}
	*out = '\0';
	return out;
}

#endif /* __PERF_UTF8_H */
