/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_UNWIND_MM_TYPES_H
#define _LINUX_UNWIND_MM_TYPES_H

#include <linux/types.h>

/**
 * struct unwind_mm - what the options of the user stack unwinder keep in an address space
 * @registered: The tables from PR_ADD_SFRAME.  Set once, under mmap_lock.
 * @cache: The rules that walks have found.
 * @suppliers: The tracers that supply side tables for this process.
 * @side_ranges: The code for which suppliers are asked by address, not by file.
 * @interps: The interpreters that walks have found.
 *
 * Each pointer stays NULL until the process uses that feature, or is traced with it.
 */
struct unwind_mm {
#ifdef CONFIG_UNWIND_USER_PRCTL
	struct unwind_registered	*registered;
#endif
#ifdef CONFIG_UNWIND_USER_CACHE
	struct unwind_rule_cache __rcu	*cache;
#endif
#ifdef CONFIG_UNWIND_USER_SIDE_TABLES
	struct unwind_suppliers __rcu	*suppliers;
	struct unwind_side_ranges	*side_ranges;
#endif
#ifdef CONFIG_UNWIND_USER_INTERP
	struct hlist_head		interps;
#endif
};

#endif /* _LINUX_UNWIND_MM_TYPES_H */
