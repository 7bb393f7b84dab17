// SPDX-License-Identifier: GPL-2.0
/*
 * Demangle C++ and Rust names with libiberty.
 *
 * Both manglings have back references, so a short symbol can expand to gigabytes of text.
 * libiberty's callback interface allows the expansion to be stopped at a fixed size.
 */
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "demangle-cxx.h"

/* Declared here, since distributions put demangle.h in different places or leave it out. */
#define DMGL_PARAMS	(1 << 0)
#define DMGL_ANSI	(1 << 1)

typedef void (*demangle_fn)(const char *piece, size_t len, void *data);

int cplus_demangle_v3_callback(const char *mangled, int options, demangle_fn fn, void *data);
int rust_demangle_callback(const char *mangled, int options, demangle_fn fn, void *data);

struct demangled {
	jmp_buf	too_long;
	size_t	len;
	/* The longest name that the 16-bit namelen of struct symbol can describe. */
	char	text[65535];
};

static void append(const char *piece, size_t len, void *data)
{
	struct demangled *out = data;

	if (len > sizeof(out->text) - out->len)
		longjmp(out->too_long, 1);
	memcpy(out->text + out->len, piece, len);
	out->len += len;
}

char *cxx_demangle_sym(const char *str, bool params, bool modifiers)
{
	struct demangled out;

	if (setjmp(out.too_long))
		return NULL;

	/* Rust goes first, because its legacy symbols are also valid C++ ones. */
	out.len = 0;
	if (!rust_demangle_callback(str, 0, append, &out)) {
		out.len = 0;
		if (!cplus_demangle_v3_callback(str, (params ? DMGL_PARAMS : 0) |
						(modifiers ? DMGL_ANSI : 0), append, &out))
			return NULL;
	}
	return strndup(out.text, out.len);
}
