// SPDX-License-Identifier: GPL-2.0
/*
 * A part worker makes tables for the pages of a file that walks ask for, while another worker
 * converts the whole file.  A task then waits for a few functions, and not for a whole library.
 */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/interp/interp.h"
#include "../convert/confine.h"
#include "../convert/convert.h"
#include "worker.h"

static int next_part(int fd, struct unwind_side_part *part)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	while (ioctl(fd, UNWIND_SIDE_IOC_NEXT_PART, &part->start)) {
		if (errno != EAGAIN)
			return -errno;
		ppoll(&wanted, 1, NULL, NULL);
	}
	return 0;
}

static int answer_part(const struct sframe_source *source, const struct unwind_side_claim *claim,
		       struct unwind_side_part *part)
{
	struct sframe_tables tables = {};
	int err = sframe_source__convert_part(source, part->start, UNWIND_SIDE_PART_SIZE, &tables);

	part->answer = sframe_tables__answer(&tables, claim);
	if (!err && ioctl(claim->fd, UNWIND_SIDE_IOC_ANSWER_PART, part))
		err = -errno;
	sframe_tables__exit(&tables);
	return err;
}

/*
 * The body of a part worker's process.  It runs until the server kills it.  On any failure it
 * exits without a word, since tasks can still wait for the whole table.
 */
void sframe_part_worker__run(const struct sframe_job *job)
{
	const int fd = job->claim.fd;
	struct unwind_side_part part;
	struct sframe_source source;

	sframe_worker__set_up(job);
	close(job->log);
	/*
	 * Take the first request before opening the file, which takes time, so that the waiting
	 * task knows that a part worker is active.
	 */
	if (next_part(fd, &part) || sframe_source__open_for_parts(&source, fd) ||
	    !sframe_source__has_parts(&source))
		_exit(0);

	interp__give_layout(fd, job->claim.id, NULL);
	if (job->whole)
		setpriority(PRIO_PROCESS, job->whole, getpriority(PRIO_PROCESS, 0) + job->niceness);
	sframe_confine(UNWIND_SIDE_IOC_NEXT_PART, UNWIND_SIDE_IOC_ANSWER_PART);
	while (!answer_part(&source, &job->claim, &part) && !next_part(fd, &part))
		;
	_exit(0);
}
