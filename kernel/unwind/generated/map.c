// SPDX-License-Identifier: GPL-2.0
/*
 * A code map holds one supplier's blocks for one address space.  A walk creates the map when it
 * first meets generated code in a process.  The supplier gets a descriptor for the map, which
 * allows reading that process's memory and answering requests about it, and nothing else.  So
 * the supplier can hand the descriptor to a sandboxed parser.
 */
#include <linux/anon_inodes.h>
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/highmem.h>
#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "../access/reader.h"
#include "../interp/memory.h"
#include "../side/scope.h"
#include "../side/search.h"
#include "generated.h"
#include "map.h"

/* The most new maps that can wait for a supplier to fetch them with UNWIND_GENERATED_IOC_NEXT */
#define MAX_NEW_MAPS	64

/*
 * All code maps, hashed by address space.  The lock also protects each supplier's list of new maps.
 */
static DEFINE_HASHTABLE(maps, 8);
static DEFINE_SPINLOCK(maps_lock);

/* Drops a reference to @map.  Task context; does not sleep. */
void code_map_put(struct code_map *map)
{
	if (!refcount_dec_and_test(&map->users))
		return;
	side_supplier_put(map->supplier);
	mmdrop(map->mm);
	put_pid(map->pid);
	kvfree_rcu(map, rcu);
}

static void close_map(struct code_map *map)
{
	scoped_guard(spinlock, &maps_lock)
		hash_del_rcu(&map->node);
	code_blocks_clear(&map->blocks);
	code_requests_close(&map->requests);
	wake_up_all(&map->supplier->answer_wait);
	code_map_put(map);
}

static struct code_map *find_map(const struct unwind_supplier *supplier, const struct mm_struct *mm)
{
	struct code_map *map;

	guard(rcu)();
	hash_for_each_possible_rcu(maps, map, node, (unsigned long)mm) {
		if (map->mm == mm && map->supplier == supplier &&
		    refcount_inc_not_zero(&map->users))
			return map;
	}
	return NULL;
}

/* Returns the map of @supplier for the task of @reader, with a reference, or NULL. */
static struct code_map *make_map(struct unwind_supplier *supplier, struct unwind_reader *reader)
{
	struct code_map *map __free(kvfree) = NULL;
	struct code_map *other;

	if (unwind_may_sleep(reader) && READ_ONCE(supplier->nr_new_maps) < MAX_NEW_MAPS)
		map = kvzalloc(sizeof(*map), interp_gfp(reader));
	if (!map)
		return NULL;
	code_requests_init(&map->requests);
	code_blocks_init(&map->blocks);

	spin_lock(&maps_lock);
	other = find_map(supplier, reader->mm);
	if (other || !supplier->takes_code || supplier->nr_new_maps == MAX_NEW_MAPS) {
		spin_unlock(&maps_lock);
		return other;
	}
	refcount_set(&map->users, 2);
	refcount_inc(&supplier->users);
	mmgrab(reader->mm);
	map->supplier = supplier;
	map->mm = reader->mm;
	map->pid = get_task_pid(reader->task, PIDTYPE_TGID);
	hash_add_rcu(maps, &map->node, (unsigned long)map->mm);
	list_add_tail(&map->queued, &supplier->new_maps);
	WRITE_ONCE(supplier->nr_new_maps, supplier->nr_new_maps + 1);
	spin_unlock(&maps_lock);
	wake_up_interruptible_poll(&supplier->request_wait, EPOLLPRI);
	return_ptr(map);
}

/*
 * Returns the first supplier in @set that may serve @mm and has enabled requests for generated
 * code, or NULL.  If @names is set, the supplier must also have a name queue.
 */
static struct unwind_supplier *first_in(const struct unwind_suppliers *set, struct mm_struct *mm,
					bool names)
{
	struct unwind_supplier *supplier;
	unsigned int i;

	for (i = 0; set && i < set->nr; i++) {
		supplier = set->list[i];
		if (READ_ONCE(supplier->takes_code) &&
		    (!names || rcu_access_pointer(supplier->name_queue)) &&
		    side_may_serve(supplier, mm))
			return supplier;
	}
	return NULL;
}

/**
 * code_map_get - find or make the code map that a walk is to use
 * @reader: The walk's reader, which must not be atomic.
 * @wanted: Set to whether some supplier handles generated code, even if no map could be made.
 * @may_wait: Set to whether that supplier lets the walk wait.
 *
 * A supplier that has a name queue is preferred, and among equals a machine-wide one.  So,
 * unlike with side tables, the process's own supplier can win over a machine-wide one.  That
 * opens no new way to mislead a tracer, since the process controls its generated code anyway.
 *
 * Return: The map, with a reference, or NULL.
 */
struct code_map *code_map_get(struct unwind_reader *reader, bool *wanted, bool *may_wait)
{
	const struct unwind_suppliers *machine, *own;
	struct unwind_supplier *supplier;
	struct mm_struct *mm = reader->mm;
	struct code_map *map;
	bool attached;

	scoped_guard(rcu) {
		machine = rcu_dereference(unwind_machine_suppliers);
		own = rcu_dereference(mm->unwind.suppliers);
		supplier = first_in(machine, mm, true) ?: first_in(own, mm, true) ?:
			   first_in(machine, mm, false) ?: first_in(own, mm, false);
		*wanted = supplier;
		if (!supplier)
			return NULL;
		attached = first_in(own, mm, true) == supplier ||
			   first_in(own, mm, false) == supplier;
		refcount_inc(&supplier->users);
	}
	*may_wait = side_is_worth_waiting(supplier, attached, unwind_is_remote(reader));
	map = find_map(supplier, mm) ?: make_map(supplier, reader);
	side_supplier_put(supplier);
	return map;
}

static bool is_gone(const struct code_map *map)
{
	return !atomic_read(&map->mm->mm_users) || READ_ONCE(map->supplier->closed);
}

/*
 * Copies @len bytes from within one page.  access_remote_vm() would not do: given a bad address
 * it can grow a stack or read a device, and it keeps mmap_lock while it waits for a file.
 */
static bool copy_from_process(struct mm_struct *mm, unsigned long addr, void *buf, size_t len)
{
	struct page *page;
	int locked = 1;
	bool got;

	if (mmap_read_lock_killable(mm))
		return false;
	/* With FOLL_DUMP, no page is created where the process has none. */
	got = unwind_may_fault(vma_lookup(mm, addr)) &&
	      get_user_pages_remote(mm, addr & PAGE_MASK, 1, FOLL_DUMP, &page, &locked) == 1;
	if (locked)
		mmap_read_unlock(mm);
	if (got) {
		memcpy_from_page(buf, page, offset_in_page(addr), len);
		put_page(page);
	}
	return got;
}

static ssize_t map_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	void *copy __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
	size_t len = min_t(size_t, size, PAGE_SIZE - offset_in_page(*pos));
	struct code_map *map = file->private_data;
	bool allowed, copied;

	if (!copy)
		return -ENOMEM;
	if (!mmget_not_zero(map->mm))
		return -ESRCH;
	copied = side_serves(map->supplier, map->mm) && copy_from_process(map->mm, *pos, copy, len);
	/* Check again, since the process may have become non-dumpable during the copy. */
	allowed = side_serves(map->supplier, map->mm);
	mmput(map->mm);
	if (!allowed)
		return -EPERM;
	if (!copied)
		return -EIO;
	if (copy_to_user(buf, copy, len))
		return -EFAULT;
	*pos += len;
	return len;
}

static int get_request(struct code_map *map, void __user *arg)
{
	struct unwind_generated_request request;

	if (is_gone(map))
		return -ESRCH;
	if (!code_requests_peek(&map->requests, &request))
		return -EAGAIN;
	request.pid = pid_vnr(map->pid);
	return copy_to_user(arg, &request, sizeof(request)) ? -EFAULT : 0;
}

static int answer(struct code_map *map, const void __user *arg)
{
	struct unwind_generated_block block;
	int err;

	if (copy_from_user(&block, arg, sizeof(block)))
		return -EFAULT;
	err = is_gone(map) ? -ESRCH : code_blocks_add(&map->blocks, &block);
	if (err)
		return err;
	code_requests_end(&map->requests, block.start, block.end);
	WRITE_ONCE(map->supplier->stuck, false);
	wake_up_all(&map->supplier->answer_wait);
	return 0;
}

static long map_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct code_map *map = file->private_data;

	switch (cmd) {
	case UNWIND_GENERATED_IOC_REQUEST:
		return get_request(map, (void __user *)arg);
	case UNWIND_GENERATED_IOC_ANSWER:
		side_supplier_called(map->supplier);
		return answer(map, (void __user *)arg);
	default:
		return -ENOTTY;
	}
}

static __poll_t map_poll(struct file *file, poll_table *wait)
{
	struct code_map *map = file->private_data;
	struct unwind_generated_request request;

	poll_wait(file, &map->requests.wait, wait);
	if (is_gone(map))
		return EPOLLHUP;
	return code_requests_peek(&map->requests, &request) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int map_release(struct inode *inode, struct file *file)
{
	close_map(file->private_data);
	return 0;
}

static const struct file_operations map_fops = {
	.read		= map_read,
	.poll		= map_poll,
	.unlocked_ioctl	= map_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.release	= map_release,
};

static struct code_map *take_new_map(struct unwind_supplier *supplier)
{
	struct code_map *map;

	spin_lock(&maps_lock);
	map = list_first_entry_or_null(&supplier->new_maps, struct code_map, queued);
	if (map) {
		list_del(&map->queued);
		WRITE_ONCE(supplier->nr_new_maps, supplier->nr_new_maps - 1);
	}
	spin_unlock(&maps_lock);
	return map;
}

/* Handles UNWIND_GENERATED_IOC_NEXT.  Returns a descriptor, -EAGAIN or another error. */
int unwind_generated_next(struct unwind_supplier *supplier)
{
	struct code_map *map = take_new_map(supplier);
	struct file *file;
	int fd;

	if (!map)
		return -EAGAIN;
	file = anon_inode_getfile("[sframe-code]", &map_fops, map, O_RDONLY);
	if (IS_ERR(file)) {
		close_map(map);
		return PTR_ERR(file);
	}
	file->f_mode |= FMODE_PREAD;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

/* Returns whether a new map is waiting for @supplier to fetch it.  Any context. */
bool unwind_generated_pending(struct unwind_supplier *supplier)
{
	return READ_ONCE(supplier->nr_new_maps);
}

/* Handles UNWIND_GENERATED_IOC_ENABLE.  Returns 0. */
int unwind_generated_enable(struct unwind_supplier *supplier)
{
	scoped_guard(spinlock, &maps_lock)
		WRITE_ONCE(supplier->takes_code, true);
	/* Invalidate the rule cache, which may have recorded that generated code has no rules. */
	side_supplier_changed(supplier);
	return 0;
}

/* Frees the maps that the closed @supplier has not taken.  May sleep. */
void unwind_generated_close(struct unwind_supplier *supplier)
{
	struct code_map *map;

	scoped_guard(spinlock, &maps_lock)
		WRITE_ONCE(supplier->takes_code, false);
	while ((map = take_new_map(supplier)))
		close_map(map);
}
