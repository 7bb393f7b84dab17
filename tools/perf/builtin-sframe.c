// SPDX-License-Identifier: GPL-2.0
/* perf sframe: make, show, check and load side tables. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/kernel.h>
#include <linux/string.h>
#include <subcmd/pager.h>
#include <subcmd/parse-options.h>

#include "builtin.h"
#include "util/accessors.h"
#include "util/debug.h"
#include "util/escape.h"
#include "util/evlist.h"
#include "util/sframe/sframe.h"
#include "util/strlist.h"
#include "util/target.h"

#define OPT_QUIET_SFRAME	OPT_BOOLEAN('q', "quiet", &quiet, "show no progress")

static const char *output;
static bool own;
static bool ranges;

static int convert(int fd, const char *path)
{
	return output ? sframe__convert_file(fd, path, output) : sframe__cache_file(fd, path);
}

static int dump(int fd, const char *path)
{
	return sframe__dump_file(fd, path, own, stdout);
}

static int check(int fd, const char *path)
{
	return sframe__check_file(fd, path, ranges, stdout);
}

/*
 * Returns a descriptor, or a negative errno.  Opening a device can have side effects, so only
 * regular files are opened.
 */
static int open_file(const char *path)
{
	struct stat st;
	int fd;

	if (stat(path, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return -ENOEXEC;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Runs @act on @fd, which is a result of open_file(), and closes it.  Returns an exit status. */
static int do_file(int fd, const char *path, int (*act)(int fd, const char *path))
{
	int err = fd < 0 ? fd : act(fd, path);
	const char *why;

	if (fd >= 0)
		close(fd);
	if (!err)
		return 0;

	why = sframe_strerror(err);
	if (own && err == -ENODATA)
		why = "no SFrame table";
	fflush(stdout);
	fputs_escaped(path, stderr);
	fprintf(stderr, ": %s\n", why);
	return 1;
}

static int do_files(int argc, const char **argv, int (*act)(int fd, const char *path))
{
	int status = 0;

	for (int i = 0; i < argc; i++)
		status |= do_file(open_file(argv[i]), argv[i], act);
	return status;
}

static bool same_file(const char *a, const char *b)
{
	struct stat x, y;

	return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static int cmd_convert(int argc, const char **argv)
{
	const struct option options[] = {
	OPT_STRING('o', "output", &output, "file", "write the table there, not to the cache"),
	OPT_QUIET_SFRAME,
	OPT_END()
	};
	static const char * const usage[] = {
		"perf sframe convert [<options>] <file>...",
		NULL
	};

	argc = parse_options(argc, argv, options, usage, 0);
	if (!argc)
		usage_with_options(usage, options);
	if (output && (argc > 1 || same_file(output, argv[0])))
		usage_with_options_msg(usage, options, "-o takes one file, and writes another.");
	return do_files(argc, argv, convert);
}

static int cmd_dump(int argc, const char **argv)
{
	const struct option options[] = {
	OPT_BOOLEAN(0, "own", &own, "show the file's own table, not its side table"),
	OPT_QUIET_SFRAME,
	OPT_END()
	};
	static const char * const usage[] = {
		"perf sframe dump [<options>] <file>...",
		NULL
	};

	argc = parse_options(argc, argv, options, usage, 0);
	if (!argc)
		usage_with_options(usage, options);
	setup_pager();
	return do_files(argc, argv, dump);
}

/*
 * Opens the file @name that process @pid has mapped at @range.  /proc/PID/map_files reaches even a
 * deleted file, but needs privileges.  Without them, use /proc/PID/exe if @name is the program, or
 * else look for @name in the process's root directory.
 */
static int open_mapped_file(int pid, const char *range, const char *name)
{
	char path[PATH_MAX + 64], exe[PATH_MAX] = "";
	unsigned long start, end;
	int fd = -ENOENT;

	if (sscanf(range, "%lx-%lx", &start, &end) == 2) {
		scnprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", pid, start, end);
		fd = open_file(path);
	}
	if (fd >= 0)
		return fd;

	scnprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (readlink(path, exe, sizeof(exe) - 1) < 0 || strcmp(exe, name))
		scnprintf(path, sizeof(path), "/proc/%d/root%s", pid, name);
	return open_file(path);
}

/* Checks the mapping in a @line of /proc/PID/maps, if it is code.  Returns an exit status. */
static int check_mapping(int pid, char *line, struct strlist *seen)
{
	char range[40], access[8];
	const char *name;
	int skip = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%39s %7s %*s %*s %*s %n", range, access, &skip) != 2 || !skip ||
	    !strchr(access, 'x'))
		return 0;
	name = line + skip;

	if (*name == '/')
		return strlist__add(seen, name) ? 0 :
		       do_file(open_mapped_file(pid, range, name), name, check);
	if (strcmp(name, "[vsyscall]")) {
		fputs_escaped(*name ? name : range, stdout);
		puts(strcmp(name, "[vdso]") ?
		     ": in no file, so covered only if the process has registered a table" :
		     ": in no file, but the kernel has its own table for it");
	}
	return 0;
}

static int check_process(int pid)
{
	struct strlist *seen = strlist__new(NULL, NULL);
	char path[32], *line = NULL;
	int status = 0;
	size_t size;
	FILE *maps;

	scnprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = seen ? fopen(path, "re") : NULL;
	if (!maps) {
		pr_err("Cannot read %s: %s\n", path, strerror(errno));
		strlist__delete(seen);
		return 1;
	}
	while (getline(&line, &size, maps) > 0)
		status |= check_mapping(pid, line, seen);

	free(line);
	fclose(maps);
	strlist__delete(seen);
	return status;
}

static int cmd_check_coverage(int argc, const char **argv)
{
	int pid = 0;
	const struct option options[] = {
	OPT_INTEGER('p', "pid", &pid, "check all the code that a process has mapped"),
	OPT_BOOLEAN(0, "ranges", &ranges, "list the ranges that are not covered"),
	OPT_QUIET_SFRAME,
	OPT_END()
	};
	static const char * const usage[] = {
		"perf sframe check [<options>] {<file>...|-p <pid>}",
		NULL
	};

	argc = parse_options(argc, argv, options, usage, 0);
	if (!argc == !pid)
		usage_with_options(usage, options);
	return pid ? check_process(pid) : do_files(argc, argv, check);
}

static volatile sig_atomic_t exec_errno;
static pid_t command_pid;

static void exec_failed(int sig __maybe_unused, siginfo_t *info, void *context __maybe_unused)
{
	exec_errno = info->si_value.sival_int;
}

static void pass_on(int sig)
{
	kill(command_pid, sig);
}

/* Runs the prepared command to its end.  Returns the exit status that a shell would report. */
static int run_command(struct evlist *evlist, const char *name)
{
	int status = 0;

	/*
	 * The terminal sends SIGINT and SIGQUIT to the command too.  Ignore them here, so that the
	 * command keeps its tables until it has exited.
	 */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGHUP, pass_on);
	signal(SIGTERM, pass_on);

	evlist__start_workload(evlist);
	while (waitpid(command_pid, &status, 0) < 0 && errno == EINTR)
		;
	if (exec_errno) {
		pr_err("Cannot run %s: %s\n", name, strerror(exec_errno));
		return exec_errno == ENOENT ? 127 : 126;
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int cmd_load(int argc, const char **argv)
{
	struct sframe_options choices = SFRAME_OPTIONS_INIT;
	const struct option options[] = {
	OPT_BOOLEAN_SET(0, "table-wait", &choices.wait, &choices.wait_set,
			"let any task wait for a side table, not only the command's"),
	OPT_BOOLEAN('q', "quiet", &quiet, "show no progress, and no time waited"),
	OPT_INCR('v', "verbose", &verbose, "name each file that gets no table"),
	OPT_END()
	};
	static const char * const usage[] = {
		"perf sframe load [<options>] [<file>...] -- <command>",
		NULL
	};
	/*
	 * Nothing is traced.  system_wide only keeps evlist__prepare_workload() from storing the
	 * command's PID in a thread map, which this evlist lacks.
	 */
	struct target target = { .system_wide = true };
	struct sframe_supply *supply;
	struct evlist *evlist;
	const char **command;
	int dashes, status = 1;

	for (dashes = 1; dashes < argc && strcmp(argv[dashes], "--"); dashes++)
		;
	command = dashes + 1 < argc ? argv + dashes + 1 : NULL;
	argc = parse_options(dashes, argv, options, usage, 0);
	if (!command)
		usage_with_options(usage, options);
	if (quiet)
		perf_quiet_option();

	evlist = evlist__new();
	if (evlist && !evlist__prepare_workload(evlist, &target, command, false, exec_failed)) {
		command_pid = evlist__workload_pid(evlist);
		supply = sframe_supply__load(&choices, command_pid, argv, argc);
		if (supply)
			status = run_command(evlist, command[0]);
		else
			evlist__cancel_workload(evlist);
		sframe_supply__stop(supply);
	}
	evlist__put(evlist);
	return status;
}

int cmd_sframe(int argc, const char **argv)
{
	static const char * const subcommands[] = {
		"convert",
		"dump",
		"check",
		"load",
		NULL
	};
	static const char *usage[] = {
		"perf sframe convert [<options>] <file>...",
		"perf sframe dump [<options>] <file>...",
		"perf sframe check [<options>] {<file>...|-p <pid>}",
		"perf sframe load [<options>] [<file>...] -- <command>",
		NULL
	};
	const struct option options[] = { OPT_END() };

	argc = parse_options_subcommand(argc, argv, options, subcommands, usage,
					PARSE_OPT_STOP_AT_NON_OPTION);
	if (argc && !strcmp(argv[0], "convert"))
		return cmd_convert(argc, argv);
	if (argc && !strcmp(argv[0], "dump"))
		return cmd_dump(argc, argv);
	if (argc && !strcmp(argv[0], "check"))
		return cmd_check_coverage(argc, argv);
	if (argc && !strcmp(argv[0], "load"))
		return cmd_load(argc, argv);
	usage_with_options(usage, options);
}
