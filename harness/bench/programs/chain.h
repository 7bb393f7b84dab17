/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_CHAIN_H
#define BENCH_CHAIN_H

struct path;
typedef long (*link_t)(const struct path *path);

/* In an array of these, each names a function that calls the next. */
struct path {
	link_t	next;
};

/* Stores a library's functions, and returns how many. */
int get_links(link_t *links);

#endif /* BENCH_CHAIN_H */
