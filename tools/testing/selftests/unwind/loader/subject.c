// SPDX-License-Identifier: GPL-2.0
/*
 * The program that loader_test traces.  Its arguments are steps to take:
 *
 *	open FILE, mopen FILE	dlopen(), or dlmopen() in a new namespace
 *	fail FILE		a dlopen() that has to fail
 *	sort, close		act on the last library opened
 *	check			a checkpoint
 *	secure			fail unless this is AT_SECURE
 *	errno			fail if errno has changed since the last such step
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

#include "checkpoint.h"

static void nothing(void)
{
}

static void (*program_resolver(void))(void)
{
	checkpoint();
	return nothing;
}

static void chosen(void) __attribute__((ifunc("program_resolver")));

static __attribute__((constructor)) void program_constructor(void)
{
	checkpoint();
	chosen();
}

static void *must(void *result)
{
	if (!result)
		errx(1, "%s", dlerror());
	return result;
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
			((void (*)(void))must(dlsym(library, "plugin_sort")))();
		} else if (!strcmp(step, "close")) {
			if (dlclose(library))
				errx(1, "%s", dlerror());
		} else if (!strcmp(step, "check")) {
			checkpoint();
		} else if (!strcmp(step, "secure")) {
			if (!getauxval(AT_SECURE))
				errx(1, "not AT_SECURE");
		} else if (!strcmp(step, "errno")) {
			if (errno != saved_errno)
				err(1, "errno has changed");
			saved_errno = EDOM;
			errno = EDOM;
		} else {
			errx(1, "unknown step %s", step);
		}
	}
	return 0;
}
