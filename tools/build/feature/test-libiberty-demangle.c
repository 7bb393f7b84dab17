// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

typedef void (*demangle_fn)(const char *piece, size_t len, void *data);

int cplus_demangle_v3_callback(const char *mangled, int options, demangle_fn fn, void *data);
int rust_demangle_callback(const char *mangled, int options, demangle_fn fn, void *data);

int main(void)
{
	return rust_demangle_callback("", 0, NULL, NULL) ||
	       cplus_demangle_v3_callback("", 0, NULL, NULL);
}
