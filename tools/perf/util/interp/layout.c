// SPDX-License-Identifier: GPL-2.0
/* Tells the kernel where an interpreter keeps its frames. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "file.h"
#include "interp.h"
#include "php.h"
#include "python.h"
#include "util/debug.h"
#include "util/escape.h"
#include "util/util.h"

/*
 * One finder for each language.  If the file is not an interpreter for that language, find()
 * returns NULL and leaves @layout alone.  Otherwise it sets @layout->tag, and either fills in the
 * rest of @layout and returns NULL, or returns a message that says why it cannot.
 */
static const struct finder {
	const char	*language;
	const char	*(*find)(const struct interp_file *file,
				 struct unwind_interp_layout *layout);
} finders[] = {
	{ "Python", python__find_layout },
	{ "PHP", php__find_layout },
};

static bool is_native(Elf *elf)
{
	GElf_Ehdr ehdr;

	return elf && gelf_getehdr(elf, &ehdr) && ehdr.e_ident[EI_CLASS] == ELFCLASS64 &&
	       ehdr.e_ident[EI_DATA] == (host_is_bigendian() ? ELFDATA2MSB : ELFDATA2LSB);
}

/**
 * interp__give_layout - if a claimed file is an interpreter, describe it to the kernel
 * @fd: The proxy file.
 * @claim: The id of the claim on the file.  No table may have been supplied for the claim yet.
 *	This order ensures that the kernel has the layout before it can walk a whole stack through
 *	the file.
 * @path: The file's name for a message, or NULL to say nothing.
 *
 * Several processes may call this for one claim.  It does nothing without a name queue.
 */
void interp__give_layout(int fd, u32 claim, const char *path)
{
	struct unwind_interp_layout layout = { .claim = claim };
	const struct finder *finder = finders;
	struct interp_file file = { .fd = fd };
	const char *why = NULL;

	if (interp_queue__fd() < 0)
		return;
	elf_version(EV_CURRENT);
	file.elf = elf_begin(fd, ELF_C_READ, NULL);
	for (; is_native(file.elf) && finder < finders + ARRAY_SIZE(finders); finder++) {
		why = finder->find(&file, &layout);
		if (layout.tag)
			break;
	}
	elf_end(file.elf);

	if (layout.tag && !why && ioctl(fd, UNWIND_INTERP_IOC_LAYOUT, &layout) && errno != EEXIST &&
	    errno != ENOENT)
		why = strerror(errno);
	if (!why || !path || quiet)
		return;
	fprintf(stderr, "No %s frames for ", finder->language);
	fputs_escaped(path, stderr);
	fprintf(stderr, ": %s. Its stacks have only native frames.\n", why);
}
