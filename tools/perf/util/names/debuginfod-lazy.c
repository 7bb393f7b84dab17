// SPDX-License-Identifier: GPL-2.0
/*
 * Wrappers for the functions of libdebuginfod that perf calls.  They load the library when a
 * server is first needed.
 *
 * libdebuginfod depends on libcurl and some thirty other libraries.  Linking to it would slow
 * the start of every perf command, though few commands ever ask a server.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include <elfutils/debuginfod.h>

#include "debug.h"

#define LIBRARY		"libdebuginfod.so.1"
#define REAL(function)	((typeof(function) *)dlsym(library, #function))

static void *library;

static void load_library(void)
{
	library = dlopen(LIBRARY, RTLD_NOW);
	if (!library)
		pr_warning("Cannot ask a debuginfod server: %s\n", dlerror());
}

/*
 * Loads the library on first use.  The other wrappers need a client from this function, so they can
 * assume that the library is loaded.
 */
debuginfod_client *debuginfod_begin(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!urls || !*urls)
		return NULL;
	pthread_once(&once, load_library);
	return library ? REAL(debuginfod_begin)() : NULL;
}

void debuginfod_end(debuginfod_client *client)
{
	REAL(debuginfod_end)(client);
}

void debuginfod_set_progressfn(debuginfod_client *client, debuginfod_progressfn_t fn)
{
	REAL(debuginfod_set_progressfn)(client, fn);
}

int debuginfod_find_debuginfo(debuginfod_client *client, const unsigned char *build_id,
			      int build_id_len, char **path)
{
	return REAL(debuginfod_find_debuginfo)(client, build_id, build_id_len, path);
}

int debuginfod_find_executable(debuginfod_client *client, const unsigned char *build_id,
			       int build_id_len, char **path)
{
	return REAL(debuginfod_find_executable)(client, build_id, build_id_len, path);
}

int debuginfod_find_source(debuginfod_client *client, const unsigned char *build_id,
			   int build_id_len, const char *filename, char **path)
{
	return REAL(debuginfod_find_source)(client, build_id, build_id_len, filename, path);
}
