// SPDX-License-Identifier: GPL-2.0
/* Reads the symbols of the libraries in a zip archive, placed at their offsets in the archive. */
#include <stdlib.h>

#include "util/dso.h"
#include "util/symbol.h"
#include "../convert/archive.h"
#include "member-symbols.h"

static int add_table(struct dso *dso, const struct sframe_source *source, const char *table)
{
	GElf_Shdr shdr;
	Elf_Scn *scn = sframe_section(source->elf, table, &shdr);
	Elf_Data *data = scn ? elf_getdata(scn, NULL) : NULL;
	struct sframe_range range;
	int added = 0;
	GElf_Sym sym;

	for (int i = 0; data && gelf_getsym(data, i, &sym); i++) {
		const char *name = elf_strptr(source->elf, shdr.sh_link, sym.st_name);
		struct symbol *symbol;
		char *demangled;

		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC || sym.st_shndx == SHN_UNDEF ||
		    !sframe_source__range(source, sym.st_value, sym.st_size, &range))
			continue;
		demangled = dso__demangle_sym(dso, 0, name);
		symbol = symbol__new(source->base + range.pos, range.size,
				     GELF_ST_BIND(sym.st_info), STT_FUNC, demangled ?: name);
		free(demangled);
		if (!symbol)
			break;
		symbols__insert(dso__symbols(dso), symbol);
		added++;
	}
	return added;
}

/* Adds the function symbols of all libraries in the archive @fd to @dso.  Returns their number. */
int dso__add_member_symbols(struct dso *dso, int fd, const char *path)
{
	struct sframe_member *members;
	size_t nr = sframe_archive__libraries(fd, &members);
	struct sframe_source source;
	int added = 0;

	for (size_t i = 0; i < nr; i++) {
		if (!sframe_source__open_member(&source, fd, path, &members[i]))
			added += add_table(dso, &source, ".symtab") ?:
				 add_table(dso, &source, ".dynsym");
		sframe_source__close(&source);
	}
	free(members);
	symbols__fixup_duplicate(dso__symbols(dso));
	return added;
}
