// SPDX-License-Identifier: GPL-2.0
/* Fetch the files that this machine lacks from the debuginfod servers in DEBUGINFOD_URLS. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <elfutils/debuginfod.h>
#include <linux/string.h>

#include "accessors.h"
#include "build-id.h"
#include "debug.h"
#include "dso.h"
#include "names/debuginfod-fetch.h"
#include "session.h"
#include "sframe/sframe.h"
#include "symbol_conf.h"
#include "vdso.h"

/* Guards the variables below.  One client serves all files, so that it keeps its connections. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static debuginfod_client *client;
static bool given_up;
/* The build ID that is being fetched, or NULL once the user has been told of the download. */
static const char *unannounced;

/* libdebuginfod calls this only during a real download.  A nonzero result cancels it. */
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
	 * Some distributions set DEBUGINFOD_URLS for every user.  So fetch only for recordings
	 * with deferred callchains; reading any other recording must not wait for the network.
	 */
	if (symbol_conf.no_debuginfod || !sframe_symbols__enabled())
		return false;

	/* "perf inject --jit" makes the jitted-* files locally, so no server has them. */
	return dso__kernel(dso) == DSO_SPACE__USER && !dso__is_vdso(dso) &&
	       !strstarts(dso__short_name(dso), "jitted-");
}

static bool is_unreachable(int err)
{
	return err == -ECONNREFUSED || err == -EHOSTUNREACH || err == -ETIME;
}

/**
 * dso__fetch - get a file from a debuginfod server, if the user has configured one
 * @dso: The DSO for which the file is needed.
 * @id: The build ID of @dso, or of a file that its debug information refers to.
 * @kind: Whether to fetch the debug file or the executable with that ID.
 *
 * Call this in perf's own mount namespace.  The server is not trusted, so the caller must check
 * the build ID of the file.
 *
 * Return: The path of the file in the client's cache, which the caller must free, or NULL.
 */
char *dso__fetch(struct dso *dso, const struct build_id *id, enum fetch_kind kind)
{
	char text[SBUILD_ID_SIZE], *path = NULL;
	int fd = -ENOENT;

	if (!id->size || !may_fetch(dso))
		return NULL;
	build_id__snprintf(id, text, sizeof(text));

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
	/* Stop asking, since each further file would cost another timeout. */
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
