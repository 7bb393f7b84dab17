// SPDX-License-Identifier: GPL-2.0
/*
 * Large allocations that are backed by temporary files, so that the kernel can page them out
 * even on a machine without swap.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "deferred/file-backed-alloc.h"

static void *map_temporary(struct file_backed_pool *pool, size_t size)
{
	/* Avoid /tmp, which is often a tmpfs and so would use memory after all. */
	const char *dir = getenv("TMPDIR") ?: "/var/tmp";
	int fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	void *addr = MAP_FAILED;

	/* Reserve the blocks now.  Otherwise a full disk would cause a SIGBUS later. */
	if (fd >= 0 && !posix_fallocate(fd, 0, size))
		addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (fd >= 0)
		close(fd);
	if (addr == MAP_FAILED)
		pool->full_dir = dir;
	return addr;
}

/**
 * file_backed_pool__alloc - allocate zeroed memory
 * @pool: Decides whether a file backs the memory.  If no file can be made, none does.
 * @size: The number of bytes.
 *
 * Return: A page-aligned mapping, or NULL.
 */
void *file_backed_pool__alloc(struct file_backed_pool *pool, size_t size)
{
	void *addr = MAP_FAILED;

	if (pool->size + size > pool->max_memory)
		addr = map_temporary(pool, size);
	if (addr == MAP_FAILED)
		addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (addr == MAP_FAILED)
		return NULL;
	pool->size += size;
	return addr;
}

/* Free a mapping that file_backed_pool__alloc() made with this @size.  @addr may be NULL. */
void file_backed_pool__free(struct file_backed_pool *pool, void *addr, size_t size)
{
	if (addr) {
		munmap(addr, size);
		pool->size -= size;
	}
}
