// SPDX-License-Identifier: GPL-2.0
/*
 * Look up source lines and inlined functions with libdw.
 *
 * dwarf_getscopes() walks a whole compilation unit for each address.  A profile asks about many
 * addresses in few functions, so this file keeps an index with three levels: the units of a
 * file, the functions of a unit, and the inlined calls in a function.  The list for a unit or a
 * function is built when an address first falls within it.
 */
#include <dwarf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "accessors.h"
#include "dso.h"
#include "hashmap.h"
#include "names/dwarf-index.h"
#include "path.h"
#include "symbol.h"

/*
 * Bounds the recursion over DWARF's tree of debugging information entries (DIEs).  Heavily
 * generic Rust nests DIEs about a quarter as deep.
 */
#define MAX_DEPTH	256

struct scope;

struct range {
	u64		start;
	u64		end;
	struct scope	*scope;
};

/**
 * struct scope - a compilation unit, a function, or an inlined call
 * @die: The DIE that describes the scope.
 * @outer: For an inlined call, the inlined call or the function that contains it.
 * @next: Links all the scopes of a file, so that they can be freed.
 * @sym: For an inlined call, the symbol that call_symbol() last returned for it.
 * @ranges: The address ranges of the scopes one level down.  Units and functions are sorted
 *	by address.  Inlined calls overlap, and each comes after the calls that contain it.
 * @nr_ranges: The number of @ranges.
 * @discarded_end: For a unit, the size of the largest function that the linker has dropped.
 *	The rows of such a function stay in the line table at address 0, mixed with real ones.
 * @listed: Whether @ranges has been built.
 * @listed_nested: For a unit, whether @ranges includes functions nested in types or
 *	functions.
 */
struct scope {
	Dwarf_Die	die;
	struct scope	*outer;
	struct scope	*next;
	struct symbol	*sym;
	struct range	*ranges;
	size_t		nr_ranges;
	u64		discarded_end;
	bool		listed;
	bool		listed_nested;
};

/**
 * struct dso_dwarf - the index of a DSO's debug information
 * @err: 0, or the error from opening the index, in which case @file and @root are empty.
 * @file: The open debug information.
 * @root: A scope whose ranges are the units.  It also heads the list of all scopes.
 * @symbols: The set of symbols made for inlined functions.  A function has one symbol for
 *	each real symbol that it was inlined into, so most comparisons need only compare
 *	pointers.
 * @text_start: The lowest address of any code in the file.
 */
struct dso_dwarf {
	int			err;
	struct dwarf_file	file;
	struct scope		root;
	struct hashmap		symbols;
	u64			text_start;
};

/* libdw is not thread-safe, and perf top annotates in one thread while it resolves in another. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool add_range(struct scope *owner, struct range range)
{
	size_t nr = owner->nr_ranges;

	/* The array is full whenever its length is a power of two. */
	if (!(nr & (nr - 1))) {
		struct range *grown = reallocarray(owner->ranges, 2 * nr ?: 1, sizeof(range));

		if (!grown)
			return false;
		owner->ranges = grown;
	}
	owner->ranges[owner->nr_ranges++] = range;
	return true;
}

static struct scope *new_scope(struct dso_dwarf *index, const Dwarf_Die *die)
{
	struct scope *scope = malloc(sizeof(*scope));

	if (scope) {
		*scope = (struct scope) { .die = *die, .next = index->root.next };
		index->root.next = scope;
	}
	return scope;
}

/* Adds the code of @die to the ranges of @owner.  Returns its scope, or NULL if it has no code. */
static struct scope *add_scope(struct dso_dwarf *index, struct scope *owner, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	struct scope *scope = NULL;
	ptrdiff_t pos = 0;

	while ((pos = dwarf_ranges(die, pos, &base, &start, &end)) > 0) {
		if (start >= end)
			continue;
		if (start < index->text_start) {
			owner->discarded_end = max_t(u64, owner->discarded_end, end);
			continue;
		}
		scope = scope ?: new_scope(index, die);
		if (!scope || !add_range(owner, (struct range) { start, end, scope }))
			break;
	}
	return scope;
}

static int range__cmp(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void sort_ranges(struct scope *owner)
{
	if (owner->nr_ranges)
		qsort(owner->ranges, owner->nr_ranges, sizeof(*owner->ranges), range__cmp);
}

static struct scope *find_sorted(const struct scope *owner, u64 addr)
{
	size_t low = 0, high = owner->nr_ranges;
	const struct range *best;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (owner->ranges[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || addr >= owner->ranges[low - 1].end)
		return NULL;

	/*
	 * Several units can have a copy of one C++ inline function.  The linker keeps the first
	 * unit's copy and may point the other units at it, so prefer the earliest DIE.
	 */
	best = &owner->ranges[--low];
	while (low-- && owner->ranges[low].start == best->start) {
		const struct range *copy = &owner->ranges[low];

		if (addr < copy->end && copy->scope->die.addr < best->scope->die.addr)
			best = copy;
	}
	return best->scope;
}

static void list_functions(struct dso_dwarf *index, struct scope *unit, Dwarf_Die *parent,
			   int depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_scope(index, unit, &die);
		if (depth < MAX_DEPTH &&
		    (unit->listed_nested || tag == DW_TAG_namespace || tag == DW_TAG_module))
			list_functions(index, unit, &die, depth + 1);
	}
}

static void list_unit(struct dso_dwarf *index, struct scope *unit)
{
	Dwarf_Die split;
	bool is_split = dwarf_file__split_unit(&index->file, &unit->die, &split);

	unit->nr_ranges = 0;
	unit->listed = true;
	list_functions(index, unit, is_split ? &split : &unit->die, 0);
	sort_ranges(unit);
}

static struct scope *find_function(struct dso_dwarf *index, struct scope *unit, u64 addr)
{
	struct scope *function;

	if (!unit->listed)
		list_unit(index, unit);
	function = find_sorted(unit, addr);
	if (function || unit->listed_nested)
		return function;

	/*
	 * A few functions, such as lambdas, are nested in types or in other functions.  The
	 * contents of types and functions make up most of a unit, so they are searched only when
	 * no top-level function has the address.
	 */
	unit->listed_nested = true;
	list_unit(index, unit);
	return find_sorted(unit, addr);
}

static void list_calls(struct dso_dwarf *index, struct scope *function, struct scope *outer,
		       Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_DEPTH)
		return;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		struct scope *call;

		if (tag == DW_TAG_inlined_subroutine) {
			call = add_scope(index, function, &die);
			if (call) {
				call->outer = outer;
				list_calls(index, function, call, &die, depth + 1);
			}
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			list_calls(index, function, outer, &die, depth + 1);
		}
	}
}

/* Return the innermost inlined call at @addr, or @function if there is none. */
static struct scope *find_call(struct dso_dwarf *index, struct scope *function, u64 addr)
{
	if (!function->listed) {
		function->listed = true;
		list_calls(index, function, function, &function->die, 0);
	}
	for (size_t i = function->nr_ranges; i--;) {
		if (function->ranges[i].start <= addr && addr < function->ranges[i].end)
			return function->ranges[i].scope;
	}
	return function;
}

static u64 find_text_start(Elf *elf)
{
	Elf_Scn *scn = NULL;
	u64 start = ~0ULL;
	GElf_Shdr shdr;

	while ((scn = elf_nextscn(elf, scn))) {
		if (gelf_getshdr(scn, &shdr) && (shdr.sh_flags & SHF_EXECINSTR))
			start = min_t(u64, start, shdr.sh_addr);
	}
	return start;
}

/* Read the address ranges from the units themselves, since clang writes no .debug_aranges. */
static int list_units(struct dso_dwarf *index)
{
	Dwarf_Die die, only = {};
	Dwarf_CU *cu = NULL;
	size_t nr_units = 0;
	u8 type;

	index->text_start = find_text_start(index->file.elf);
	while (!dwarf_get_units(index->file.dwarf, cu, &cu, NULL, &type, &die, NULL)) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		add_scope(index, &index->root, &die);
		only = die;
		nr_units++;
	}
	sort_ranges(&index->root);

	/* A file that perf inject makes of JIT code has one unit, with lines but no ranges. */
	if (!index->root.nr_ranges && nr_units == 1) {
		struct scope *unit = new_scope(index, &only);

		if (unit)
			add_range(&index->root, (struct range) { index->text_start, ~0ULL, unit });
	}
	return index->root.nr_ranges ? 0 : -ENOENT;
}

static size_t hash_symbol(long key, void *ctx __maybe_unused)
{
	const struct symbol *sym = (const struct symbol *)key;

	return str_hash(sym->name) + sym->start;
}

static bool equal_symbols(long left, long right, void *ctx __maybe_unused)
{
	const struct symbol *a = (const struct symbol *)left, *b = (const struct symbol *)right;

	return a->start == b->start && !strcmp(a->name, b->name);
}

/* Free the scopes and close the file.  The symbols stay, since callchains still point to them. */
static void close_index(struct dso_dwarf *index)
{
	struct scope *scope;

	while ((scope = index->root.next)) {
		index->root.next = scope->next;
		free(scope->ranges);
		free(scope);
	}
	free(index->root.ranges);
	index->root = (struct scope) {};
	dwarf_file__close(&index->file);
}

static void open_index(struct dso_dwarf *index, struct dso *dso, bool lines)
{
	index->file.lines = lines;
	index->err = dwarf_file__open(&index->file, dso) ?: list_units(index);
	if (index->err)
		close_index(index);
}

/* Return the DSO's index, opened on first use, or an ERR_PTR().  The caller holds the lock. */
static struct dso_dwarf *dso__dwarf(struct dso *dso, bool lines)
{
	struct dso_dwarf *index = RC_CHK_ACCESS(dso)->dwarf;

	/* Leave the kernel to addr2line, since the DWARF of a module needs relocating. */
	if (dso__kernel(dso) != DSO_SPACE__USER || symbol_conf.addr2line_path)
		return ERR_PTR(-EOPNOTSUPP);

	if (!index) {
		index = zalloc(sizeof(*index));
		if (!index)
			return ERR_PTR(-ENOMEM);
		hashmap__init(&index->symbols, hash_symbol, equal_symbols, NULL);
		open_index(index, dso, lines);
		RC_CHK_ACCESS(dso)->dwarf = index;
	} else if (!index->err && lines && !index->file.lines) {
		/*
		 * Reopen with line tables, as when a function is annotated after the samples
		 * are read.
		 */
		close_index(index);
		open_index(index, dso, lines);
	}
	return index->err ? ERR_PTR(index->err) : index;
}

void dso__free_dwarf(struct dso *dso)
{
	struct dso_dwarf *index = RC_CHK_ACCESS(dso)->dwarf;
	struct hashmap_entry *entry;
	size_t bucket;

	if (!index)
		return;
	close_index(index);
	hashmap__for_each_entry((&index->symbols), entry, bucket)
		symbol__delete(entry->pvalue);
	hashmap__clear(&index->symbols);
	zfree(&RC_CHK_ACCESS(dso)->dwarf);
}

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	/* Prefer the linkage name: unlike DW_AT_name, it includes the class and the namespace. */
	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr) ?:
				dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attr)) ?:
	       dwarf_diename(die) ?: "??";
}

/* Return the symbol for @call, which was inlined into @base, or NULL if memory ran out. */
static struct symbol *call_symbol(struct dso *dso, struct dso_dwarf *index, struct scope *call,
				  const struct symbol *base)
{
	struct symbol *sym;
	const char *name;
	char *demangled;

	/* Check @base too: the hot and the cold part of one function have a symbol each. */
	if (call->sym && call->sym->start == base->start)
		return call->sym;

	name = function_name(&call->die);
	demangled = dso__demangle_sym(dso, /*kmodule=*/0, name);
	sym = symbol__new(base->start, base->end - base->start, symbol__binding(base),
			  symbol__type(base), demangled ?: name);
	free(demangled);
	if (!sym)
		return NULL;
	symbol__set_inlined(sym, true);

	call->sym = NULL;
	if (!hashmap__find(&index->symbols, sym, &call->sym) &&
	    !hashmap__add(&index->symbols, sym, sym))
		call->sym = sym;
	else
		symbol__delete(sym);
	return call->sym;
}

/* A position in the source.  @file is NULL if it is unknown, and may point into @buf. */
struct place {
	const char	*file;
	unsigned int	line;
	char		buf[PATH_MAX];
};

static void place__set(struct place *place, struct scope *unit, const char *file, unsigned int line)
{
	Dwarf_Attribute attr;
	const char *dir = NULL;

	/* libdw prepends the unit's directory only to a name without a directory of its own. */
	if (file && file[0] != '/')
		dir = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attr));
	if (dir && dir[0] == '/') {
		path__join(place->buf, sizeof(place->buf), dir, file);
		file = place->buf;
	}
	place->file = file;
	place->line = line;
}

static void place__of_code(struct place *place, struct scope *unit, u64 addr)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, addr);
	int line = 0;

	if (addr < unit->discarded_end) {
		place__set(place, unit, "??", 0);
		return;
	}
	dwarf_lineno(row, &line);
	place__set(place, unit, row ? dwarf_linesrc(row, NULL, NULL) : NULL, line);
}

static void place__of_call(struct place *place, struct scope *unit, struct scope *call)
{
	const char *file = NULL;
	Dwarf_Word nr, line = 0;
	Dwarf_Attribute attr;
	Dwarf_Files *files;

	dwarf_formudata(dwarf_attr(&call->die, DW_AT_call_line, &attr), &line);
	if (!dwarf_formudata(dwarf_attr(&call->die, DW_AT_call_file, &attr), &nr) &&
	    !dwarf_getsrcfiles(&unit->die, &files, NULL))
		file = dwarf_filesrc(files, nr, NULL, NULL);
	/*
	 * Use "??" for an unknown file.  Given NULL, perf would show the innermost function's
	 * line.
	 */
	place__set(place, unit, file, line);
	place->file = place->file ?: "??";
}

/**
 * dso__dwarf_line - find the source line of an instruction
 * @dso: The file that contains the instruction.
 * @addr: The address of the instruction, as objdump shows it.
 * @file: Set to the name of the source file, which the caller must free.
 * @line: Set to the line number.
 *
 * Return: 1 if @file and @line are set, 0 if the instruction has no line, or -EOPNOTSUPP if the
 * caller should ask addr2line instead.
 */
int dso__dwarf_line(struct dso *dso, u64 addr, char **file, unsigned int *line)
{
	struct place place = {};
	struct dso_dwarf *index;
	struct scope *unit;

	pthread_mutex_lock(&lock);
	index = dso__dwarf(dso, /*lines=*/true);
	unit = IS_ERR(index) ? NULL : find_sorted(&index->root, addr);
	if (unit) {
		if (!unit->listed)
			list_unit(index, unit);
		place__of_code(&place, unit, addr);
	}
	pthread_mutex_unlock(&lock);

	if (!place.file)
		return PTR_ERR(index) == -EOPNOTSUPP ? -EOPNOTSUPP : 0;
	*file = strdup(place.file);
	*line = place.line;
	return !!*file;
}

/**
 * dso__dwarf_frames - find the real and inlined functions that contain an instruction
 * @dso: The file that contains the instruction.
 * @addr: The address of the instruction, as objdump shows it.
 * @sym: The real symbol at @addr.
 * @lines: Whether to find source lines too, which requires parsing the unit's line table.
 * @fn: Called for each inlined function, innermost first, and then for @sym.  Never called
 *	if there is no debug information.  @dso owns the symbols.  The index's lock is held
 *	during the call.
 * @data: Passed to @fn.
 *
 * Return: 0, or -EOPNOTSUPP if the caller should ask addr2line instead.
 */
int dso__dwarf_frames(struct dso *dso, u64 addr, struct symbol *sym, bool lines,
		      source_frame_fn fn, void *data)
{
	struct scope *unit, *scope;
	struct dso_dwarf *index;
	struct place place;

	pthread_mutex_lock(&lock);
	index = dso__dwarf(dso, lines);
	unit = IS_ERR(index) ? NULL : find_sorted(&index->root, addr);
	if (!unit)
		goto out;

	/* There may be no function: code written in assembly has only lines. */
	scope = find_function(index, unit, addr);
	if (scope)
		scope = find_call(index, scope, addr);
	place__set(&place, unit, NULL, 0);
	if (lines)
		place__of_code(&place, unit, addr);

	for (; scope && scope->outer; scope = scope->outer) {
		struct symbol *inlined = call_symbol(dso, index, scope, sym);

		if (inlined && fn(inlined, place.file, place.line, data))
			goto out;
		if (lines)
			place__of_call(&place, unit, scope);
	}
	fn(sym, place.file, place.line, data);
out:
	pthread_mutex_unlock(&lock);
	return PTR_ERR(index) == -EOPNOTSUPP ? -EOPNOTSUPP : 0;
}
