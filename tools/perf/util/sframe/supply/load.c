// SPDX-License-Identifier: GPL-2.0
/* perf sframe load: supplying side tables for tracers other than perf. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "util/debug.h"
#include "util/escape.h"
#include "supply.h"
#include "worker.h"

static int load_file(struct sframe_supply *supply, const char *path)
{
	struct unwind_side_claim claim = { .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) };

	if (claim.fd < 0)
		return -errno;
	supply->files[supply->nr_files++] = claim.fd;
	if (ioctl(supply->fd, UNWIND_SIDE_IOC_CLAIM, &claim))
		return errno == EEXIST ? 0 : errno == EINVAL ? -ENOEXEC : -errno;
	return sframe_answer(supply->fd, &claim);
}

static int load_files(struct sframe_supply *supply, const char **paths, int nr_paths)
{
	supply->files = calloc(nr_paths, sizeof(*supply->files));
	if (!supply->files)
		return -ENOMEM;

	for (int i = 0; i < nr_paths; i++) {
		int err = load_file(supply, paths[i]);

		if (err) {
			fputs_escaped(paths[i], stderr);
			fprintf(stderr, ": %s\n", sframe_strerror(err));
			return err;
		}
	}
	return 0;
}

static int load_everything(struct sframe_supply *supply, const struct sframe_options *options)
{
	int err;

	sframe_supply__choose_wait(supply, options, OWN_COMMAND);
	err = sframe_supply__start_server(supply);
	if (err) {
		pr_err("Cannot start a process: %s\n", strerror(-err));
		return err;
	}
	supply->scanned = supply->machine_wide && !sframe_supply__scan_machine(supply);
	/*
	 * The tracer may be a BPF helper, whose walk cannot wait for a table.  So have tasks wait
	 * earlier, when they map the code.
	 */
	supply->wait.flags |= UNWIND_SIDE_EARLY;
	sframe_supply__ready(supply);
	return 0;
}

/**
 * sframe_supply__load - supply tables for other tracers
 * @options: The command-line options.
 * @command: A child process that has not been released yet.  It and its descendants are served.
 *	With CAP_PERFMON and CAP_SYS_PTRACE, every other process is too.
 * @paths: The only files to supply tables for.
 * @nr_paths: The number of @paths.  If it is 0, tables are supplied for any file.
 *
 * Return: The argument for sframe_supply__stop(), or NULL after printing an error.
 */
struct sframe_supply *sframe_supply__load(const struct sframe_options *options, pid_t command,
					  const char **paths, int nr_paths)
{
	struct sframe_supply *supply;
	int err;

	supply = sframe_supply__new(true, nr_paths ? 0 : SFRAME_REQUEST_FLAGS);
	if (!supply) {
		pr_err("Cannot supply side tables: %s\n", errno != EINVAL ? strerror(errno) :
		       "this kernel lacks CONFIG_UNWIND_USER_SIDE_TABLES");
		return NULL;
	}

	/*
	 * A machine-wide supplier serves the command even if attaching fails.  There, attaching
	 * only makes the command wait for its tables.
	 */
	err = sframe_supply__attach(supply, command);
	if (err && !supply->machine_wide)
		pr_err("Cannot supply side tables to the command: %s\n", strerror(-err));
	else
		err = nr_paths ? load_files(supply, paths, nr_paths) :
				 load_everything(supply, options);
	if (!err)
		return supply;
	sframe_supply__stop(supply);
	return NULL;
}
