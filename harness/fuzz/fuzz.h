/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), this does not depend on how the code under test is built. */
#define REQUIRE(condition) do {								\
	if (!(condition)) {								\
		fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition);	\
		abort();								\
	}										\
} while (0)

/* The same file each time, with these contents. */
static inline int file_of(const void *data, size_t size)
{
	static int fd;

	if (!fd)
		fd = memfd_create("input", 0);
	REQUIRE(!ftruncate(fd, size) && pwrite(fd, data, size, 0) == (ssize_t)size);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

#endif /* FUZZ_H */
