// SPDX-License-Identifier: GPL-2.0
/* Answers one request of the kernel, which is for a file or for a range of addresses. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "util/config.h"
#include "util/debug.h"
#include "util/escape.h"
#include "util/interp/interp.h"
#include "util/seen-files.h"
#include "../convert/cache.h"
#include "../convert/close-fds.h"
#include "../infer/stubs.h"
#include "../sframe.h"
#include "moved.h"
#include "worker-limits.h"
#include "worker.h"

/* A worker is killed after this time, before the kernel's own timeout for a waiting task. */
#define WORKER_SECONDS	(UNWIND_SIDE_MAX_WAIT_MS / 1000 - 10)

static void fd_path(int fd, char *path, size_t size)
{
	char link[32];
	ssize_t len;

	scnprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	len = readlink(link, path, size - 1);
	path[len < 0 ? 0 : len] = '\0';
}

static void complain_of(const char *path, const char *why)
{
	if (quiet)
		return;
	fputs("No side table for ", stderr);
	fputs_escaped(path, stderr);
	fprintf(stderr, ": %s\n", why);
}

/* Tells the user that the file @fd gets no table, and @why. */
void sframe_complain(int fd, const char *why)
{
	char path[PATH_MAX];

	fd_path(fd, path, sizeof(path));
	complain_of(path, why);
}

/* Tells the kernel that @claim gets no table.  @fd is the supplier or the request's proxy file. */
int sframe_answer_none(int fd, const struct unwind_side_claim *claim)
{
	struct unwind_side_answer none = { .claim = *claim };

	return ioctl(fd, UNWIND_SIDE_IOC_ANSWER, &none) ? -errno : 0;
}

/* Returns the answer for @claim that points to @tables. */
struct unwind_side_answer sframe_tables__answer(const struct sframe_tables *tables,
						const struct unwind_side_claim *claim)
{
	return (struct unwind_side_answer) {
		.claim = *claim,
		.table = (unsigned long)tables->main.data,
		.table_size = tables->main.size,
		.extra = (unsigned long)tables->rbx.data,
		.extra_size = tables->rbx.size,
		.extra_reg = tables->rbx.size ? REG_RBX_NR : 0,
	};
}

/* Gives @tables to the kernel if @err, the result of making them, is 0.  Frees them either way. */
static int give_tables(int fd, const struct unwind_side_claim *claim, struct sframe_tables *tables,
		       int err)
{
	struct unwind_side_answer answer = sframe_tables__answer(tables, claim);

	if (!err && ioctl(fd, UNWIND_SIDE_IOC_ANSWER, &answer))
		err = -errno;
	sframe_tables__exit(tables);
	return err;
}

static int answer_for_file(int fd, const struct unwind_side_claim *claim, const char *path,
			   bool confine)
{
	struct sframe_tables tables;
	int err, save_err;

	err = sframe_cache__get(claim->fd, path, confine, &tables, &save_err);
	if (save_err)
		pr_debug("Cannot cache a side table: %s\n", strerror(-save_err));
	return give_tables(fd, claim, &tables, err);
}

/* Answers @claim in the calling process: with the file's tables, or else that there are none. */
int sframe_answer(int supplier, const struct unwind_side_claim *claim)
{
	char path[PATH_MAX];
	int err;

	fd_path(claim->fd, path, sizeof(path));
	err = answer_for_file(supplier, claim, path, false);
	if (err)
		sframe_answer_none(supplier, claim);
	return err;
}

static int tables_for_range(const struct sframe_job *job, const struct unwind_side_range *range,
			    struct sframe_tables *tables)
{
	int err = sframe_stubs__get(job->claim.fd, range->start, range->end, tables);

	return err == -ENODATA ? sframe_moved__get(job->claim.fd, range, job->log, tables) : err;
}

static int answer_for_job(const struct sframe_job *job, const char *path)
{
	const int fd = job->claim.fd;
	struct unwind_side_range range;
	struct sframe_tables tables;

	if (!ioctl(fd, UNWIND_SIDE_IOC_RANGE, &range))
		return give_tables(fd, &job->claim, &tables,
				   tables_for_range(job, &range, &tables));
	/*
	 * perf copies the notes in job->log into its recording unchecked.  So close the log before
	 * parsing a file that may be hostile, and could take control of this process.
	 */
	close(job->log);
	interp__give_layout(fd, job->claim.id, job->is_repeat ? NULL : path);
	return answer_for_file(fd, &job->claim, path, true);
}

/*
 * Whether @err is not worth a message: the file is of a kind that gets no table, or the kernel
 * has revoked the proxy file, or another worker has already answered.
 */
static bool is_to_be_expected(int err)
{
	return err == -ENOEXEC || err == -EOPNOTSUPP || err == -ENODATA || err == -ESTALE ||
	       err == -ENOENT;
}

/*
 * Sets up a new worker or part worker: makes it die with the server, closes the descriptors that it
 * does not need, and limits its memory.
 */
void sframe_worker__set_up(const struct sframe_job *job)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sframe_close_all_but(job->claim.fd, STDERR_FILENO, job->log);
	sframe_limits__set(job->big, job->nr_others);
}

/*
 * The body of a worker process.  It exits with a nonzero status only if it postpones the job or
 * runs out of memory.  libdw also calls exit() when it runs out of memory.
 */
void sframe_worker__run(const struct sframe_job *job)
{
	const int fd = job->claim.fd;
	char path[PATH_MAX];
	struct stat st;
	int err;

	sframe_worker__set_up(job);
	alarm(WORKER_SECONDS);
	if (job->niceness && nice(job->niceness) < 0)
		pr_debug("Cannot lower the priority: %m\n");
	if (job->no_cache)
		set_buildid_dir("/dev/null");
	sframe_cache__postpone = job->may_postpone;

	/*
	 * The first access through the proxy file opens the real one.  If perf may not read that
	 * file, fstat() fails, and the kernel counts the file as unreadable.
	 */
	fd_path(fd, path, sizeof(path));
	seen_files__add_proxy(fd, path);
	if (fstat(fd, &st))
		_exit(0);

	err = answer_for_job(job, path);
	if (err == -ENOMEM)
		_exit(1);
	if (err == -EINPROGRESS)
		_exit(WORKER_POSTPONED);
	if (err && (verbose > 0 || !is_to_be_expected(err)))
		complain_of(path, sframe_strerror(err));
	if (err)
		sframe_answer_none(fd, &job->claim);
	_exit(0);
}
