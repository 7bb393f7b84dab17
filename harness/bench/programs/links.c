// SPDX-License-Identifier: GPL-2.0
/* Functions for chain.c, as many as LINKS says.  A third of them save the frame pointer. */
#include "chain.h"

#define LINK(n)									\
static __attribute__((__noipa__)) long link##n(const struct path *path)		\
{										\
	volatile char local[1 + n % 7 * 16];					\
	long kept = n % 3 ? (long)path[1].next : 0, more = n % 2 ? (long)path->next : 0;	\
										\
	local[0] = 1;								\
	return path->next(path + 1) + kept + more + local[0];			\
}										\
static link_t pointer##n __attribute__((__used__, __section__("links"))) = link##n;

#define LINKS_10(n)	LINK(n##0) LINK(n##1) LINK(n##2) LINK(n##3) LINK(n##4) \
			LINK(n##5) LINK(n##6) LINK(n##7) LINK(n##8) LINK(n##9)
#define LINKS_100(n)	LINKS_10(n##0) LINKS_10(n##1) LINKS_10(n##2) LINKS_10(n##3) \
			LINKS_10(n##4) LINKS_10(n##5) LINKS_10(n##6) LINKS_10(n##7) \
			LINKS_10(n##8) LINKS_10(n##9)
#define LINKS_1000(n)	LINKS_100(n##0) LINKS_100(n##1) LINKS_100(n##2) LINKS_100(n##3) \
			LINKS_100(n##4) LINKS_100(n##5) LINKS_100(n##6) LINKS_100(n##7) \
			LINKS_100(n##8) LINKS_100(n##9)
#define LINKS_10000(n)	LINKS_1000(n##0) LINKS_1000(n##1) LINKS_1000(n##2) LINKS_1000(n##3) \
			LINKS_1000(n##4) LINKS_1000(n##5) LINKS_1000(n##6) LINKS_1000(n##7) \
			LINKS_1000(n##8) LINKS_1000(n##9)

LINKS(1)

extern link_t __start_links[], __stop_links[];

int get_links(link_t *links)
{
	for (link_t *link = __start_links; link < __stop_links; link++)
		*links++ = *link;
	return __stop_links - __start_links;
}
