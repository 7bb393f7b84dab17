// SPDX-License-Identifier: GPL-2.0
/* Maps code from a server that then opens nothing more.  Prints a line, and waits. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuse.h"

int main(void)
{
	static const char data[4096];
	int fd = fuse_file_open(data, sizeof(data));

	if (mmap(NULL, sizeof(data), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		return 1;
	fuse_server->never_opens = true;
	puts("hung");
	fflush(stdout);
	return pause();
}
