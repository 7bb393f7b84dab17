// SPDX-License-Identifier: GPL-2.0
/* Large allocations that the kernel can write out, even on a machine with no swap. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "debug.h"
#include "spill.h"

static void *map_temporary(size_t size)
{
	/* /tmp is often in memory. */
	const char *dir = getenv("TMPDIR") ?: "/var/tmp";
	int fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	void *addr = MAP_FAILED;

	/* Allocated now, or a full disk would be a SIGBUS later. */
	if (fd >= 0 && !posix_fallocate(fd, 0, size))
		addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (fd >= 0)
		close(fd);
	if (addr == MAP_FAILED)
		pr_debug("No room for %zu bytes in %s; using memory\n", size, dir);
	return addr;
}

/* A mapping of @size zeroes, or NULL. */
void *spill__alloc(struct spill *spill, size_t size)
{
	void *addr = spill->size + size > spill->max_memory ? map_temporary(size) : MAP_FAILED;

	if (addr == MAP_FAILED)
		addr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (addr == MAP_FAILED)
		return NULL;
	spill->size += size;
	return addr;
}

/* @addr may be NULL. */
void spill__free(struct spill *spill, void *addr, size_t size)
{
	if (addr) {
		munmap(addr, size);
		spill->size -= size;
	}
}
