// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fuse.h"

#define MOUNT_POINT	"/tmp/unwind-fuse"

struct fuse_server *fuse_server;
bool fuse_reads_async;

static void reply(int dev, const struct fuse_in_header *in, int err, const void *data, size_t size)
{
	struct fuse_out_header out = { sizeof(out) + size, -err, in->unique };
	struct iovec parts[] = { { &out, sizeof(out) }, { (void *)data, size } };

	if (writev(dev, parts, 2) < 0 && errno != ENOENT)
		_exit(1);
}

/* The root of the file system is the file. */
static void serve(int dev, const char *data, size_t size)
{
	static union {
		struct fuse_in_header	in;
		char			bytes[FUSE_MIN_READ_BUFFER];
	} request;
	const struct fuse_init_out init = {
		.major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION,
		.max_readahead = 1 << 16, .max_write = 4096,
		.flags = fuse_reads_async ? FUSE_ASYNC_READ : 0,
	};
	const struct fuse_attr_out attr = {
		.attr_valid = 3600, .attr = { .ino = 1, .size = size, .mode = S_IFREG | 0444 },
	};
	const struct fuse_open_out opened = {};
	const struct fuse_read_in *range = (void *)(&request.in + 1);

	while (read(dev, &request, sizeof(request)) > 0) {
		if (request.in.opcode == FUSE_INIT)
			reply(dev, &request.in, 0, &init, sizeof(init));
		else if (request.in.opcode == FUSE_GETATTR)
			reply(dev, &request.in, 0, &attr, sizeof(attr));
		else if (request.in.opcode == FUSE_OPEN && fuse_server->never_opens)
			fuse_server->unanswered++;
		else if (request.in.opcode == FUSE_OPEN)
			reply(dev, &request.in, 0, &opened, sizeof(opened));
		else if (request.in.opcode == FUSE_FLUSH)
			reply(dev, &request.in, 0, NULL, 0);
		else if (request.in.opcode == FUSE_READ && fuse_server->never_answers)
			fuse_server->unanswered++;
		else if (request.in.opcode == FUSE_READ && range->offset + range->size <= size)
			reply(dev, &request.in, 0, data + range->offset, range->size);
		else
			reply(dev, &request.in, EOPNOTSUPP, NULL, 0);
	}
	_exit(0);
}

int fuse_file_open(const void *data, size_t size)
{
	int fd, dev = open("/dev/fuse", O_RDWR);
	char options[80];
	struct stat st;
	pid_t server;

	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=100000,user_id=0,group_id=0,allow_other", dev);
	if (dev < 0 || close(creat(MOUNT_POINT, 0600)) || unshare(CLONE_NEWNS) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("unwind", MOUNT_POINT, "fuse", MS_RDONLY, options))
		return -errno;

	fuse_server = mmap(NULL, sizeof(*fuse_server), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (fuse_server == MAP_FAILED)
		return -errno;
	server = fork();
	if (!server) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		serve(dev, data, size);
	}
	fuse_server->pid = server;
	close(dev);
	fd = open(MOUNT_POINT, O_RDONLY);
	/* fstat() makes the kernel ask for the file's size. */
	if (fd < 0 || fstat(fd, &st))
		return -errno;
	return umount2(MOUNT_POINT, MNT_DETACH) || unlink(MOUNT_POINT) ? -errno : fd;
}
