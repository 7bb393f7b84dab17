// SPDX-License-Identifier: GPL-2.0
/* Files that this machine lacks, from the debuginfod servers in DEBUGINFOD_URLS. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <elfutils/debuginfod.h>
#include <linux/string.h>

#include "build-id.h"
#include "debug.h"
#include "dso-fetch.h"
#include "dso.h"
#include "session.h"
#include "sframe/sframe.h"
#include "symbol_conf.h"
#include "vdso.h"

/* Guards the variables below.  One client serves all files, so that it keeps its connections. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static debuginfod_client *client;
static bool given_up;
/* The build ID that is being fetched, until the user has been told of it */
static const char *unannounced;

/* Not called for a file that is in the client's cache.  Nonzero ends the download. */
static int on_progress(debuginfod_client *c __maybe_unused, long done, long total __maybe_unused)
{
	if (unannounced && done > 0) {
		pr_info("Downloading from debuginfod: build ID %s\n", unannounced);
		unannounced = NULL;
	}
	return session_done();
}

static bool may_fetch(struct dso *dso)
{
	/*
	 * Some distributions set DEBUGINFOD_URLS for every user.  Recordings without
	 * deferred callchains have never waited for the network, and still do not.
	 */
	if (symbol_conf.no_debuginfod || !sframe_symbols__enabled())
		return false;

	/* perf inject makes a file for each compiled method, and no server has those. */
	return dso__kernel(dso) == DSO_SPACE__USER && !dso__is_vdso(dso) &&
	       !strstarts(dso__short_name(dso), "jitted-");
}

static bool is_unreachable(int err)
{
	return err == -ECONNREFUSED || err == -EHOSTUNREACH || err == -ETIME;
}

/**
 * dso__fetch - get a file from a debuginfod server, if the user has configured one
 * @dso: What it is needed for.
 * @id: The build ID of @dso, or of a file that its debug information refers to.
 * @kind: Which of the files with that ID.
 *
 * Call it in perf's own mount namespace.  The server is not trusted, so check the
 * file's build ID.
 *
 * Return: The file's path in the client's cache, to be freed, or NULL.
 */
char *dso__fetch(struct dso *dso, const struct build_id *id, enum fetch_kind kind)
{
	char text[SBUILD_ID_SIZE], *path = NULL;
	int fd = -ENOENT;

	if (!id->size || !may_fetch(dso))
		return NULL;
	build_id__sprintf(id, text);

	pthread_mutex_lock(&lock);
	if (!client && !given_up) {
		client = debuginfod_begin();
		given_up = !client;
	}
	if (!given_up) {
		unannounced = text;
		debuginfod_set_progressfn(client, on_progress);
		if (kind == FETCH_DEBUGINFO)
			fd = debuginfod_find_debuginfo(client, (const u8 *)text, 0, &path);
		else
			fd = debuginfod_find_executable(client, (const u8 *)text, 0, &path);
		unannounced = NULL;
		pr_debug("debuginfod: %s for %s: %d\n", text, dso__long_name(dso), fd);
	}
	/* Each further file would cost another timeout. */
	if (is_unreachable(fd)) {
		pr_warning("No server in DEBUGINFOD_URLS answers, so names may be missing: %s\n",
			   strerror(-fd));
		given_up = true;
	}
	pthread_mutex_unlock(&lock);

	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
