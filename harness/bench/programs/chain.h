/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_CHAIN_H
#define BENCH_CHAIN_H

#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

struct path;
typedef long (*link_t)(const struct path *path);

/* In an array of these, each names a function that calls the next. */
struct path {
	link_t	next;
};

/* Stores a library's functions, and returns how many. */
int get_links(link_t *links);

/* Works like get_links() for the library at @path.  Exits on failure. */
static inline int load_links(const char *path, link_t *links)
{
	void *library = dlopen(path, RTLD_NOW);
	typeof(get_links) *get = library ? dlsym(library, "get_links") : NULL;

	if (!get)
		errx(1, "%s", dlerror());
	return get(links);
}

#endif /* BENCH_CHAIN_H */
