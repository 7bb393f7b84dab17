// SPDX-License-Identifier: GPL-2.0
/*
 * Makes symbols for the functions of a stripped file, whose bounds the CFI still gives.
 *
 * The symbols are named "file@0xoffset".  With a "+" in place of the "@", scripts would take the
 * number for an offset into a function, and drop it.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/ctype.h>
#include <linux/kernel.h>

#include "util/dso.h"
#include "util/path.h"
#include "util/symbol.h"
#include "../convert/functions.h"
#include "../sframe.h"
#include "member-symbols.h"

static bool enabled;

/*
 * Turns on the symbols that this file makes.  This is called only for recordings with deferred
 * callchains, so that perf's output for other recordings does not change.
 */
void sframe_symbols__enable(void)
{
	enabled = true;
}

bool sframe_symbols__enabled(void)
{
	return enabled;
}

/*
 * perf extends a symbol that has no size up to the next symbol, and so over any stripped
 * functions in between.  End such a symbol where @function starts.
 */
static void end_label_before(struct dso *dso, const struct sframe_function *function)
{
	struct symbol *sym = dso__find_symbol_nocache(dso, function->pos);

	/* Only a range from the CFI is certain to start where a function does. */
	if (sym && sym->sizeless && sym->start < function->pos && function->origin < NR_CFI_KINDS)
		sym->end = function->pos;
}

static bool is_named(struct dso *dso, const struct sframe_function *function)
{
	return dso__find_symbol_nocache(dso, function->pos) ||
	       dso__find_symbol_nocache(dso, function->pos + function->size - 1);
}

static int add_symbols(struct dso *dso, const struct sframe_source *source)
{
	struct sframe_function *functions;
	ssize_t nr = sframe_source__functions(source, &functions);
	const char *slash = strrchr(dso__short_name(dso), '/');
	char name[NAME_MAX + 32];
	size_t len = scnprintf(name, NAME_MAX, "%s", slash ? slash + 1 : dso__short_name(dso));
	int added = 0;

	/*
	 * A space or a semicolon would split the name in a folded stack, the input of flame
	 * graphs.  An unprintable character could upset a terminal.
	 */
	for (size_t i = 0; i < len; i++)
		name[i] = !isprint(name[i]) || name[i] == ' ' || name[i] == ';' ? '_' : name[i];

	for (const struct sframe_function *f = functions; nr > 0; f++, nr--) {
		struct symbol *sym;

		end_label_before(dso, f);
		if (f->origin == ORIGIN_GO || is_named(dso, f))
			continue;
		scnprintf(name + len, sizeof(name) - len, "@%#" PRIx64, f->pos);
		sym = symbol__new(f->pos, f->size, STB_LOCAL, STT_FUNC, name);
		if (!sym)
			break;
		symbols__insert(dso__symbols(dso), sym);
		added++;
	}
	free(functions);
	return added;
}

/*
 * Returns the number of symbols added from the copy of the file at @place, or -1 if that copy is
 * missing or is another build.
 */
static int add_from(struct dso *dso, enum dso_binary_type place)
{
	char path[PATH_MAX], root[] = "";
	struct sframe_source source;
	int fd, err, added = -1;

	if (dso__read_binary_type_filename(dso, place, root, path, sizeof(path)) ||
	    !is_regular_file(path))
		return -1;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -1;

	err = sframe_source__open(&source, fd, path);
	if (err == -ENOEXEC)
		added = dso__add_member_symbols(dso, fd, path) ?: -1;
	else if (!err && (!dso__has_build_id(dso) || dso__build_id_equal(dso, &source.build_id)))
		added = add_symbols(dso, &source);
	sframe_source__close(&source);
	close(fd);
	return added;
}

/*
 * Adds a symbol to @dso for each function that has CFI but no symbol.  The real symbols must
 * already be loaded.  Returns the number added.
 */
int dso__add_unnamed_functions(struct dso *dso)
{
	int added;

	if (!enabled || dso__kernel(dso) != DSO_SPACE__USER)
		return 0;
	added = add_from(dso, DSO_BINARY_TYPE__BUILD_ID_CACHE);
	if (added < 0)
		added = add_from(dso, DSO_BINARY_TYPE__SYSTEM_PATH_DSO);
	return max(added, 0);
}
