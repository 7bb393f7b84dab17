// SPDX-License-Identifier: GPL-2.0
/*
 * The program that loader_test.sh traces.  Its arguments are steps to take:
 *
 *	open FILE, mopen FILE	dlopen(), or dlmopen() in a new namespace
 *	fail FILE		a dlopen() that has to fail
 *	sort, close		act on the last library opened
 *	cycle N FILE FILE	N times: open, sort and close the files in turn
 *	shell COMMAND		system()
 *	exec PROGRAM		replace this program
 *	secure			fail unless this is AT_SECURE
 *	errno			fail if errno has changed since the last such step
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "../common.h"

static void nothing(void)
{
}

static void (*program_resolver(void))(void)
{
	trigger();
	return nothing;
}

static void chosen(void) __attribute__((ifunc("program_resolver")));

static __attribute__((constructor)) void program_constructor(void)
{
	trigger();
	chosen();
}

static void *must(void *result)
{
	if (!result)
		errx(1, "%s", dlerror());
	return result;
}

static __frame void *sort(void *library)
{
	typedef void sort_fn(void);
	sort_fn *plugin_sort = must(dlsym(library, "plugin_sort"));

	plugin_sort();
	return plugin_sort;
}

static void close_library(void *library)
{
	if (dlclose(library))
		errx(1, "%s", dlerror());
}

static __frame void cycle(int times, char **files)
{
	void *previous = NULL;
	int reused = 0;

	for (int i = 0; i < times; i++) {
		void *library = must(dlopen(files[i % 2], RTLD_NOW));
		Dl_info info;

		dladdr(sort(library), &info);
		reused += info.dli_fbase == previous;
		previous = info.dli_fbase;
		close_library(library);
	}
	/* The test can catch a stale table only if the libraries reuse one address. */
	if (reused < times / 2)
		errx(1, "the libraries do not share an address");
}

int main(int argc, char **argv)
{
	void *library = NULL;
	int saved_errno = 0;
	const char *step;

	while ((step = *++argv)) {
		if (!strcmp(step, "open")) {
			library = must(dlopen(*++argv, RTLD_NOW));
		} else if (!strcmp(step, "mopen")) {
			library = must(dlmopen(LM_ID_NEWLM, *++argv, RTLD_NOW));
		} else if (!strcmp(step, "fail")) {
			if (dlopen(*++argv, RTLD_NOW) || !strstr(dlerror(), "nowhere"))
				errx(1, "%s did not fail as planned", *argv);
		} else if (!strcmp(step, "sort")) {
			sort(library);
		} else if (!strcmp(step, "close")) {
			close_library(library);
		} else if (!strcmp(step, "cycle")) {
			cycle(atoi(argv[1]), argv + 2);
			argv += 3;
		} else if (!strcmp(step, "shell")) {
			if (system(*++argv))
				errx(1, "%s failed", *argv);
		} else if (!strcmp(step, "exec")) {
			execv(argv[1], argv + 1);
			err(1, "%s", argv[1]);
		} else if (!strcmp(step, "secure")) {
			if (!getauxval(AT_SECURE))
				errx(1, "not AT_SECURE");
		} else if (!strcmp(step, "errno")) {
			/* In a static program, dlopen() clears errno before it maps the file. */
			if (errno && errno != saved_errno)
				err(1, "errno has changed");
			saved_errno = EDOM;
			errno = EDOM;
		} else {
			errx(1, "unknown step %s", step);
		}
	}
	return 0;
}
