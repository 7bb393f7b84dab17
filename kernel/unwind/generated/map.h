/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_UNWIND_GENERATED_MAP_H
#define _KERNEL_UNWIND_GENERATED_MAP_H

#include "block.h"
#include "request.h"

/**
 * struct code_map - what one supplier knows about the generated code of one address space
 * @users: The reference count: one for the hash table, and one for each walk that uses the map.
 * @node: In the hash table of maps, until the map's descriptor is closed.
 * @queued: In &unwind_supplier.new_maps, until the supplier has taken the map.
 * @rcu: Delays the freeing, since a walk finds the map under RCU.
 * @supplier: The supplier, with a reference.
 * @mm: The address space, with a reference from mmgrab().
 * @pid: A process that has @mm, with a reference.
 * @requests: The addresses for which walks have asked the supplier for a block.
 * @blocks: The supplier's answers.
 */
struct code_map {
	refcount_t		users;
	struct hlist_node	node;
	struct list_head	queued;
	struct rcu_head		rcu;
	struct unwind_supplier	*supplier;
	struct mm_struct	*mm;
	struct pid		*pid;
	struct code_requests	requests;
	struct code_blocks	blocks;
};

struct code_map *code_map_get(struct unwind_reader *reader, bool *wanted, bool *may_wait);
void code_map_put(struct code_map *map);

#endif /* _KERNEL_UNWIND_GENERATED_MAP_H */
