// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: sframe_workload [FIFO]
 *
 * Calls getppid() once.  With a FIFO, it first prints a line and waits for the FIFO's writer.
 */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc > 1 && (write(STDOUT_FILENO, "ready\n", 6) < 0 || open(argv[1], O_RDONLY) < 0))
		return 1;
	return getppid() < 0;
}
