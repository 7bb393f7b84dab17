/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a file to its side table:
 *
 *   source.c, debug-frame.c   find the file's code and its CFI
 *   starts.c                  finds its entry point and where its functions start
 *   functions.c               lists the ranges that the CFI describes
 *   cfi.c, go.c, holes.c      give the rules: from the CFI, Go's table or the code
 *   code.h, stubs.c           read such code, for x86-64 and for the others
 *   landing.c                 finds where CFI claims a false caller
 *   convert.c                 puts them in order, as rows
 *   encode.c                  writes those as SFrame
 *   table-file.c, cache.c     keep the result, in the directory of cache-dir.c
 *   archive.c, moved.c        find code that is not in a file of its own, for splice.c
 *   supply.c, server.c        give it to the kernel, through worker.c under limits.c
 *
 * decode.c, dump.c and check.c show a table, and symbols.c names functions by their CFI.
 *
 * A "position" is an offset in the file.  Tables have those, and no addresses.
 */
#ifndef __PERF_SFRAME_INTERNAL_H
#define __PERF_SFRAME_INTERNAL_H

#include <elfutils/libdw.h>
#include <errno.h>
#include <gelf.h>

#include <linux/sframe.h>
#include <linux/unwind_side.h>

#include "util/build-id.h"
#include "sframe.h"

/* x86-64, by DWARF number */
enum {
	REG_RDX_NR	= 1,
	REG_RBX_NR	= 3,
	REG_FP_NR	= 6,
	REG_SP_NR	= 7,
	REG_RA_NR	= 16,
};

#define RA_OFFSET	-8
#define PLT_ENTRY_SIZE	16

struct stub_state;

/**
 * struct sframe_arch - what differs by architecture
 * @abi: For the decoder.
 * @machine: In an ELF header.
 * @nr_regs: A walk can know those below this number.
 * @ra_offset: Where a call leaves the return address, or 0 for the link register.
 * @names: Of the registers.  The others have @prefix and their number.
 * @prefix: See there.
 * @decode_stub: With a link register: applies the instruction at *@at, and moves past it.
 */
struct sframe_arch {
	struct sframe_abi	abi;
	u16			machine;
	u8			nr_regs;
	s8			ra_offset;
	const char * const	*names;
	char			prefix;
	int	(*decode_stub)(const u8 *code, size_t size, size_t *at, struct stub_state *state);
};

/* arch.c */
extern const struct sframe_arch sframe_x86_64;

const struct sframe_arch *sframe_arch__find(const unsigned char *ident, unsigned int machine);
u64 sframe_arch__load(const struct sframe_arch *arch, const u8 *bytes, size_t size);
struct unwind_rule sframe_arch__entry_rule(const struct sframe_arch *arch);

/* Where a range's rule is from, or why it has none.  The first that has one wins. */
enum sframe_origin {
	ORIGIN_EH_FRAME,
	ORIGIN_DEBUG_FRAME,
	ORIGIN_GO,
	ORIGIN_CODE,	/* proven from the instructions */
	ORIGIN_GUESS,	/* likely, by the instructions.  The rule has UNWIND_RULE_GUESSED. */
	GAP_INEXPRESSIBLE,
	GAP_BAD_CFI,
	GAP_TOO_LONG,
	NR_ORIGINS,
};

#define NR_CFI_KINDS	(ORIGIN_DEBUG_FRAME + 1)

/* .eh_frame or .debug_frame.  @cfi is NULL if the file has none. */
struct cfi_section {
	Dwarf_CFI	*cfi;
	Elf_Data	*data;
	u64		addr;
};

/* A growing run of bytes.  Once memory has run out, @failed is set and it stops. */
struct sframe_bytes {
	u8	*data;
	size_t	size;
	size_t	room;
	bool	failed;
};

void sframe_bytes__put(struct sframe_bytes *bytes, const void *data, size_t size);

/* Bytes that are loaded from the file. */
struct sframe_range {
	u64	pos;
	u64	addr;
	u64	size;
};

/* One call of sframe_source__read(), with a keyed digest of what it got. */
struct sframe_read {
	u64	addr;
	u64	size;
	u64	digest;
};

/* A file within an archive */
struct sframe_member {
	u64	start;
	u64	size;
};

/**
 * struct sframe_source - all that a conversion depends on
 * @fd: The file.  It stays the caller's.
 * @path: Its name, for messages and for finding its debug file.
 * @base: Where in @fd it starts, if it is a member of an archive.
 * @image: Then all its bytes.
 * @elf: Read with pread(), since the file may be cut short at any time.
 * @ident: Its e_ident.
 * @arch: What it is for.
 * @build_id: Of size 0 if it has none.
 * @phdrs: Its program headers.
 * @nr_phdrs: How many.
 * @sections: By enum sframe_origin.
 * @eh_frame_hdr: The index with which libdw searches .eh_frame, or NULL.
 * @eh_frame_hdr_addr: Its address, if that is from a section header.
 * @debug_fd: Of the separate debug file, or -1.
 * @debug_elf: That file.
 * @unpacked: Its .debug_frame, if libelf could not unpack that.
 * @dwarf: Owns the CFI of .debug_frame.
 * @has_ifuncs: Some of its code runs under the dynamic loader's lazy resolver.
 * @is_fixed: It is not position-independent.
 * @is_program: It is that, or names a dynamic loader.
 * @entry: The address of its entry point, or 0 if no process can start there.
 * @symbols: The address of each function that has a symbol, as a u64.
 * @swapcontext: That of glibc's function, or 0.
 * @code: Its executable sections or else segments, by position.
 * @nr_code: How many.
 * @plt: Its .plt; of size 0 if it has none.
 * @go_table: Its .gopclntab; of size 0 if it has none.
 * @go_text: The code that it describes.
 * @reads: If not NULL, gets a &struct sframe_read for each read.
 * @key: For their digests.
 */
struct sframe_source {
	int			fd;
	const char		*path;
	u64			base;
	void			*image;
	Elf			*elf;
	unsigned char		ident[EI_NIDENT];
	const struct sframe_arch *arch;
	struct build_id		build_id;
	Elf64_Phdr		*phdrs;
	size_t			nr_phdrs;
	struct cfi_section	sections[NR_CFI_KINDS];
	Elf_Data		*eh_frame_hdr;
	u64			eh_frame_hdr_addr;
	int			debug_fd;
	Elf			*debug_elf;
	void			*unpacked;
	Dwarf			*dwarf;
	bool			has_ifuncs;
	bool			is_fixed;
	bool			is_program;
	u64			entry;
	struct sframe_bytes	symbols;
	u64			swapcontext;
	struct sframe_range	*code;
	size_t			nr_code;
	struct sframe_range	plt;
	struct sframe_range	go_table;
	struct sframe_range	go_text;
	struct sframe_bytes	*reads;
	const u64		*key;
};

/* source.c */
int sframe_source__open(struct sframe_source *source, int fd, const char *path);
int sframe_source__open_member(struct sframe_source *source, int fd, const char *path,
			       const struct sframe_member *member);
void sframe_source__close(struct sframe_source *source);
const Elf64_Phdr *sframe_source__phdr(const struct sframe_source *source, u32 type);
const Elf64_Phdr *sframe_source__segment(const struct sframe_source *source, u64 addr, u32 flags);
bool sframe_source__range(const struct sframe_source *source, u64 addr, u64 size,
			  struct sframe_range *range);
size_t sframe_source__read(const struct sframe_source *source, u64 addr, void *buf, size_t size);
Elf_Scn *sframe_section(Elf *elf, const char *name, GElf_Shdr *shdr);
void sframe_hide_sections(Elf *elf, const char *text, Elf_Scn *keep);
void sframe_build_id(Elf *elf, struct build_id *id);

/* starts.c */
bool sframe_source__dynamic(const struct sframe_source *source, s64 tag, u64 *value);
void sframe_source__find_starts(struct sframe_source *source, const GElf_Ehdr *ehdr);

/* debug-frame.c */
void sframe_source__find_debug_frame(struct sframe_source *source);

/* functions.c */

/* A range of code with one origin.  For ORIGIN_GO, all of Go's. */
struct sframe_function {
	u64	pos;
	u64	addr;
	u32	size;
	u32	origin;
};

bool sframe_read_pointer(const struct sframe_arch *arch, const u8 **pos, const u8 *end,
			 u8 encoding, u64 addr, u64 *value);
ssize_t sframe_source__functions(const struct sframe_source *source,
				 struct sframe_function **functions);

/**
 * struct sframe_row - a range of code in which one rule holds
 * @start: Its first position.
 * @end: The position after its last.
 * @origin: From GAP_INEXPRESSIBLE on, the rest is not set.
 * @rule: It saves no register but the frame pointer.
 * @rbx_rule: The caller's rbx, in the frame pointer's place.
 * @has_rbx_rule: If not, that is lost.
 * @first: It begins a function.
 * @plt_push: If not 0, the range is a run of PLT entries.  From so many bytes
 *	into each, the CFA is a word further away.
 */
struct sframe_row {
	u64			start;
	u64			end;
	enum sframe_origin	origin;
	struct unwind_rule	rule;
	struct unwind_rule	rbx_rule;
	bool			has_rbx_rule;
	bool			first;
	u8			plt_push;
};

typedef void (*sframe_row_fn)(const struct sframe_row *row, void *data);

static inline bool sframe_row__is_gap(const struct sframe_row *row)
{
	return row->origin >= GAP_INEXPRESSIBLE;
}

static inline void sframe_row__make_guess(struct sframe_row *row)
{
	row->origin = ORIGIN_GUESS;
	row->rule.flags |= UNWIND_RULE_GUESSED;
}

static inline struct unwind_expr sframe_lost(void)
{
	return (struct unwind_expr) { .base = UNWIND_NO_REG };
}

/* For x86-64: the rule where the CFA is @offset above the stack pointer and nothing is saved. */
static inline struct unwind_rule sframe_plain_rule(s32 offset)
{
	struct unwind_rule rule = sframe_arch__entry_rule(&sframe_x86_64);

	rule.cfa.offset = offset;
	return rule;
}

/* cfi.c */
bool sframe_row__from_frame(struct sframe_row *row, const struct sframe_arch *arch,
			    Dwarf_Frame *frame, u64 addr);
bool sframe_frame__saves_rax(Dwarf_Frame *frame);

/* go.c */
bool sframe_source__has_go(const struct sframe_source *source);
void sframe_source__find_go(struct sframe_source *source);
int sframe_source__visit_go(const struct sframe_source *source, sframe_row_fn fn, void *data);

/* landing.c */
bool sframe_source__is_arm64_resolver(const struct sframe_source *source,
				      const struct sframe_function *function);
void sframe_row__mend_arm64_resolver(struct sframe_row *row, const struct sframe_arch *arch);
bool sframe_source__is_fiber_exit(const struct sframe_source *source,
				  const struct sframe_function *function);
void sframe_source__find_landing(const struct sframe_source *source,
				 const struct sframe_function *function, u64 *start, u64 *end);

/* holes.c */
struct sframe_holes;

int sframe_holes__new(struct sframe_holes **holes, const struct sframe_source *source,
		      const struct sframe_function *functions, size_t nr);
void sframe_holes__visit(struct sframe_holes *holes, u64 end, sframe_row_fn fn, void *data);
void sframe_holes__delete(struct sframe_holes *holes);

/* stubs.c */
int sframe_stub__decode_arm64(const u8 *code, size_t size, size_t *at, struct stub_state *state);
int sframe_stub__decode_s390x(const u8 *code, size_t size, size_t *at, struct stub_state *state);
void sframe_stubs__add(const struct sframe_source *source, const struct sframe_range *hole,
		       const u8 *code, struct sframe_bytes *rows);

/* encode.c */

/* The kernel scans a function's rows one by one, so long functions are split. */
#define MAX_PIECE_ROWS	64

/**
 * struct sframe_encoder - a table in the making; starts as all zeroes, but for @arch
 * @arch: What it is for.
 * @fdes: The index of its functions.
 * @fres: Their rows.
 * @nr_rows: How many in all.
 * @starts: The positions of the rows that are not written yet.
 * @rules: Their rules.
 * @nr_held: How many.
 * @end: The position after the last of them.
 */
struct sframe_encoder {
	const struct sframe_arch *arch;
	struct sframe_bytes	fdes;
	struct sframe_bytes	fres;
	u32			nr_rows;
	u64			starts[MAX_PIECE_ROWS];
	struct unwind_rule	rules[MAX_PIECE_ROWS];
	unsigned int		nr_held;
	u64			end;
};

void sframe_encoder__add(struct sframe_encoder *encoder, const struct sframe_row *row,
			 const struct unwind_rule *rule);
int sframe_encoder__finish(struct sframe_encoder *encoder, struct sframe_bytes *table);

/* convert.c */

/*
 * Both tables are empty if no code has a rule.  @rbx is, if no caller will need it.
 * @reads is for the cache: the code that they were made from.
 */
struct sframe_tables {
	const struct sframe_arch *arch;
	struct sframe_bytes	main;
	struct sframe_bytes	rbx;
	struct sframe_bytes	reads;
};

int sframe_source__visit_rows(const struct sframe_source *source, sframe_row_fn fn, void *data);
int sframe_source__convert(const struct sframe_source *source, struct sframe_tables *tables);
void sframe_tables__exit(struct sframe_tables *tables);

/* splice.c */

/* Tables in the making, from parts of others.  Starts as all zeroes. */
struct sframe_splice {
	struct sframe_encoder	main;
	struct sframe_encoder	rbx;
	u64			end;
};

void sframe_splice__add(struct sframe_splice *splice, const struct sframe_tables *tables, u64 start,
			u64 end, u64 new_start);
int sframe_splice__finish(struct sframe_splice *splice, struct sframe_tables *tables);

/* archive.c */
size_t sframe_archive__libraries(int fd, struct sframe_member **members);

/* member-symbols.c */
int dso__add_member_symbols(struct dso *dso, int fd, const char *path);

/* table-file.c */

/* Under @key, @inputs is the digest of a source, and @contents that of its tables. */
struct sframe_stamp {
	u64	key[2];
	u64	inputs;
	u64	contents;
};

u64 sframe_tables__file_size(const struct sframe_tables *tables);
int sframe_tables__write(const struct sframe_tables *tables, const struct sframe_stamp *stamp,
			 int fd);
int sframe_tables__read(struct sframe_tables *tables, struct sframe_stamp *stamp, int fd);

/* cache-dir.c */

/* A build ID, a digest and the suffix of a temporary file */
#define SFRAME_ENTRY_NAME_SIZE	(SBUILD_ID_SIZE + 32)

int sframe_cache_dir__open(bool create);
u64 sframe_cache_dir__limit(void);
void sframe_cache_dir__trim(int dir);

/* cache.c */

/* Entries are used, but neither added nor touched. */
extern bool sframe_cache__read_only;

int sframe_cache__get(int fd, const char *path, bool confine, struct sframe_tables *tables,
		      int *save_err);

/* decode.c */

/* A table in memory, at @addr.  The bytes stay the caller's. */
struct sframe_view {
	struct sframe_table	table;
	const u8		*data;
	u64			addr;
};

/* For a run of PLT entries, each row comes once, with @repeat as their size. */
typedef void (*sframe_rule_fn)(u64 function, u64 start, u64 end, u8 repeat,
			       const struct unwind_rule *rule, void *data);

int sframe_view__open(struct sframe_view *view, const struct sframe_arch *arch, const void *data,
		      size_t size, u64 addr);
int sframe_view__open_own(struct sframe_view *view, const struct sframe_source *source);
int sframe_view__visit_rules(struct sframe_view *view, sframe_rule_fn fn, void *data);

/* limits.c */

/* libelf and libdw fail in the same way for want of memory as for a section that is bad. */
static inline bool sframe_lacked_memory(void)
{
	return errno == ENOMEM;
}

void __sframe_close_all_but(const int *kept);
#define sframe_close_all_but(...)	__sframe_close_all_but((const int[]) { __VA_ARGS__, -1 })

void sframe_limits__init(void);
void sframe_limits__set(bool big);

/* worker.c */

/**
 * struct sframe_job - a file for a worker to answer for
 * @claim: From the kernel.
 * @log: For sframe_moved__get().
 * @big: It may take a larger share of the memory that is left.
 * @no_cache: It must not touch the cache's directory.
 * @polite: It gives way to other programs.
 */
struct sframe_job {
	struct unwind_side_claim	claim;
	int				log;
	bool				big;
	bool				no_cache;
	bool				polite;
};

int sframe_answer(int supplier, const struct unwind_side_claim *claim);
int sframe_answer_none(int fd, const struct unwind_side_claim *claim);
void sframe_complain(int fd, const char *why);
void __noreturn sframe_worker__run(const struct sframe_job *job);

/* server.c */
void __noreturn sframe_server__run(int supplier, int control, int moved_log, bool polite);

#endif /* __PERF_SFRAME_INTERNAL_H */
