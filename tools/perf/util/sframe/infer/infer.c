// SPDX-License-Identifier: GPL-2.0
/* What inference needs to know about a file, besides its code and its CFI. */
#include <stdlib.h>

#include "util/siphash.h"
#include "util/util.h"
#include "go.h"
#include "infer.h"
#include "starts.h"

/* Sets the fields of @source from is_fixed on.  sframe_infer__close() frees what they hold. */
void sframe_infer__open(struct sframe_source *source, const GElf_Ehdr *ehdr)
{
	GElf_Shdr shdr;

	if (sframe_section(source->elf, ".plt", &shdr))
		sframe_source__range(source, shdr.sh_addr, shdr.sh_size, &source->plt);
	sframe_source__find_starts(source, ehdr);
	if (source->arch == &sframe_x86_64 && !host_is_bigendian())
		sframe_source__find_go(source);
	source->go = sframe_go__new();
}

void sframe_infer__close(struct sframe_source *source)
{
	free(source->symbols.data);
	sframe_go__delete(source->go);
}

/* Returns a digest of what sframe_infer__open() has found, for validating a cache entry. */
u64 sframe_infer__digest(const struct sframe_source *source, const u64 key[2])
{
	const u64 facts[] = {
		source->entry, source->is_fixed, source->is_program, source->swapcontext,
		source->plt.addr, source->plt.size,
		source->go_table.addr, source->go_table.size,
		source->go_text.addr, source->go_text.size,
		siphash13(source->symbols.data, source->symbols.size, key),
	};

	return siphash13(facts, sizeof(facts), key);
}
