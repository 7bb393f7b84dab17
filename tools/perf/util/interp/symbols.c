// SPDX-License-Identifier: GPL-2.0
/*
 * The made-up addresses and symbols for the functions of interpreters.
 *
 * Each kind of interpreter has one DSO, which is in no machine or thread, and lasts until perf
 * exits.  A function's address is a hash of its name and its file.  So it is the same in every
 * process and in every recording, and "perf inject" can write it to a file.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "interp.h"
#include "symbols.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/hashmap.h"
#include "util/map.h"
#include "util/siphash.h"
#include "util/srcline.h"
#include "util/symbol.h"
#include "util/time-utils.h"
#include "util/utf8.h"

#define ADDRESS_MASK	(((1ULL << 60) - 1) & ~(INTERP_SYMBOL_SIZE - 1ULL))
/*
 * Escaping turns a byte into at most four, and a symbol's name has both the function and the file.
 */
#define MAX_ESCAPED	(4 * INTERP_MAX_NAME)
#define MAX_SYMBOL	(2 * MAX_ESCAPED + 32)
/*
 * The flags of a PERF_RECORD_KSYMBOL have one defined bit.  perf stores the length of the source
 * file's name in the bits above it.
 */
#define FILE_SIZE_SHIFT	1

/**
 * struct named - a function that has an address
 * @address: The address of its line 0.
 * @runtime: Its kind of interpreter.
 * @has_symbol: The DSO has its symbol.
 * @written: interp__make_ksymbol() has made a record for it.
 * @file: Its source file, which is the end of @name.
 * @name: The name of its symbol.
 */
struct named {
	u64			address;
	enum interp_runtime_id	runtime;
	bool			has_symbol;
	bool			written;
	const char		*file;
	char			name[];
};

/* In perf top, one thread adds functions while another looks them up. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hashmap by_address = { .hash_fn = interp__hash_u64, .equal_fn = interp__equal_u64 };
static struct map *maps[NR_INTERP_RUNTIMES];

/* Unpredictable, so that neither a program nor a file can make hashes collide */
static u64 secret[2];

static void __attribute__((__constructor__)) choose_secret(void)
{
	if (getrandom(secret, sizeof(secret), GRND_NONBLOCK) < 0)
		secret[0] = rdclock();
}

u64 interp__secret_hash(const void *data, size_t size)
{
	return siphash13(data, size, secret);
}

size_t interp__hash_u64(long key, void *ctx __maybe_unused)
{
	u64 value = *(const u64 *)key;

	return (value ^ value >> 32) * (secret[0] | 1) >> 32;
}

bool interp__equal_u64(long a, long b, void *ctx __maybe_unused)
{
	return *(const u64 *)a == *(const u64 *)b;
}

static struct named *find_locked(u64 ip)
{
	u64 address = ip & ~(INTERP_SYMBOL_SIZE - 1ULL);
	struct named *named = NULL;

	hashmap__find(&by_address, &address, &named);
	return named;
}

static struct named *find(u64 ip)
{
	struct named *named;

	pthread_mutex_lock(&lock);
	named = find_locked(ip);
	pthread_mutex_unlock(&lock);
	return named;
}

/*
 * Assigns an address to the symbol @name, in which the source file's name begins at the index
 * @file.  Probes from @address upwards for a slot that is free or already has this name.  Returns
 * the slot's address, or 0 if memory ran out.
 */
static u64 add(u64 address, enum interp_runtime_id runtime, const char *name, size_t file)
{
	struct named *named;

	pthread_mutex_lock(&lock);
	for (;; address += INTERP_SYMBOL_SIZE) {
		address = INTERP_ADDRESS_BASE | (address & ADDRESS_MASK);
		named = find_locked(address);
		if (!named || !strcmp(named->name, name))
			break;
	}
	if (!named) {
		named = zalloc(sizeof(*named) + strlen(name) + 1);
		if (named) {
			named->address = address;
			named->runtime = runtime;
			memcpy(named->name, name, strlen(name));
			named->file = named->name + file;
		}
		if (named && hashmap__add(&by_address, &named->address, named))
			zfree(&named);
	}
	pthread_mutex_unlock(&lock);
	return named ? address : 0;
}

static u64 add_by_hash(enum interp_runtime_id runtime, const char *name, size_t file)
{
	static const u64 key[2];

	return add(siphash13(name, strlen(name), key), runtime, name, file);
}

/*
 * Returns the address for a function, or 0 if memory ran out.  @name and @file are any bytes, and
 * at most %INTERP_MAX_NAME each.
 */
u64 interp_symbol__add(enum interp_runtime_id runtime, const char *name, size_t name_size,
		       const char *file, size_t file_size)
{
	char symbol[MAX_SYMBOL], *end;

	end = utf8__escape(symbol + sprintf(symbol, "%s::", interp_runtimes[runtime].prefix), name,
			   name_size);
	/* These two have no source files. */
	if (runtime != INTERP_JVM && runtime != INTERP_JIT)
		*end++ = ':';
	utf8__escape(end, file, file_size);
	return add_by_hash(runtime, symbol, end - symbol);
}

/* Returns the address for a function that could not be read, or 0 if memory ran out. */
u64 interp_symbol__unknown(enum interp_runtime_id runtime)
{
	char symbol[32];

	return add_by_hash(runtime, symbol, scnprintf(symbol, sizeof(symbol), "%s::[unknown]",
						      interp_runtimes[runtime].prefix));
}

static struct map *new_map(const char *name)
{
	struct dso *dso = dso__new(name);
	struct map *map = dso ? map__new2(INTERP_ADDRESS_BASE, dso) : NULL;

	if (map) {
		dso__set_loaded(dso);
		map__set_end(map, INTERP_ADDRESS_BASE + ADDRESS_MASK + INTERP_SYMBOL_SIZE);
	}
	dso__put(dso);
	return map;
}

bool interp__is_python(u64 ip)
{
	const struct named *named = interp__is_address(ip) ? find(ip) : NULL;

	return named && named->runtime == INTERP_PYTHON;
}

/**
 * interp__map - find the map for a made-up address
 * @ip: Any address.
 *
 * The symbol is made only now, in the thread that is about to look it up.
 *
 * Return: The map, without a reference, or NULL if @ip is not the address of such a frame.
 */
struct map *interp__map(u64 ip)
{
	struct named *named = interp__is_address(ip) ? find(ip) : NULL;
	struct symbol *sym;
	struct map *map;

	if (!named)
		return NULL;
	map = maps[named->runtime] ?: new_map(interp_runtimes[named->runtime].dso);
	maps[named->runtime] = map;
	if (!map || named->has_symbol)
		return map;

	sym = symbol__new(named->address & ADDRESS_MASK, INTERP_SYMBOL_SIZE, STB_GLOBAL, STT_FUNC,
			  named->name);
	if (sym)
		dso__insert_symbol(map__dso(map), sym);
	named->has_symbol = sym;
	return map;
}

bool dso__is_interp(const struct dso *dso)
{
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		if (maps[i] && RC_CHK_EQUAL(map__dso(maps[i]), dso))
			return true;
	}
	return false;
}

/*
 * Returns a copy of the source file's name for @addr, an offset in an interpreter's made-up DSO, or
 * NULL if there is none.  Sets *@line to the line number.
 */
char *interp__source(u64 addr, unsigned int *line)
{
	const struct named *named = find(INTERP_ADDRESS_BASE | addr);

	*line = addr % INTERP_SYMBOL_SIZE;
	return named && *named->file ? strdup(named->file) : NULL;
}

/* Returns "FILE:LINE" for @addr, as get_srcline() does. */
char *interp__srcline(u64 addr)
{
	unsigned int line;
	char *srcline, *file = interp__source(addr, &line);
	const char *slash = file && !srcline_full_filename ? strrchr(file, '/') : NULL;

	if (!file || asprintf(&srcline, "%s:%u", slash ? slash + 1 : file, line) < 0)
		srcline = SRCLINE_UNKNOWN;
	free(file);
	return srcline;
}

/**
 * interp__make_ksymbol - name a made-up address for a reader that knows nothing of interpreters
 * @ip: The address.
 * @out: Gets a PERF_RECORD_KSYMBOL, with no sample_id.  Must have room for any event.
 *
 * Return: The size of the record, or 0 if @ip is unknown or a record has already been made for its
 * function.
 */
size_t interp__make_ksymbol(u64 ip, union perf_event *out)
{
	struct named *named = interp__is_address(ip) ? find(ip) : NULL;
	char *text = (char *)out + offsetof(struct perf_record_ksymbol, name);
	size_t size;

	if (!named || named->written)
		return 0;
	named->written = true;

	out->ksymbol = (struct perf_record_ksymbol) {
		.header.type = PERF_RECORD_KSYMBOL,
		.addr = named->address,
		.len = INTERP_SYMBOL_SIZE,
		.ksym_type = PERF_RECORD_KSYMBOL_TYPE_OOL,
		.flags = strlen(named->file) << FILE_SIZE_SHIFT,
	};
	text = stpcpy(text, named->name);
	size = PERF_ALIGN(text + 1 - (char *)out, sizeof(u64));
	memset(text, 0, (char *)out + size - text);
	return size;
}

static enum interp_runtime_id runtime_of_name(const char *name)
{
	enum interp_runtime_id runtime = NR_INTERP_RUNTIMES - 1;

	for (; runtime != INTERP_UNKNOWN; runtime--) {
		const char *prefix = interp_runtimes[runtime].prefix;

		if (strstarts(name, prefix) && name[strlen(prefix)] == ':')
			break;
	}
	return runtime;
}

/* Takes a record from interp__make_ksymbol().  Returns 0, -ENOMEM, or -EINVAL if malformed. */
int interp__read_ksymbol(const union perf_event *event)
{
	const char *name = (const char *)event + offsetof(struct perf_record_ksymbol, name);
	const char *end = (const char *)event + event->header.size;
	size_t name_size = name < end ? strnlen(name, end - name) : 0;
	size_t file_size = event->ksymbol.flags >> FILE_SIZE_SHIFT;
	u64 address = event->ksymbol.addr;

	if (name + name_size >= end || file_size > name_size || name_size >= MAX_SYMBOL)
		return -EINVAL;
	for (size_t i = 0, len; i < name_size; i += len) {
		len = utf8__harmless_length((const u8 *)name + i, name_size - i);
		if (!len)
			return -EINVAL;
	}

	/*
	 * The file's samples use exactly this address.  If it is taken by another name, fail rather
	 * than let add() choose a different address.
	 */
	if (find(address))
		return strcmp(find(address)->name, name) ? -EINVAL : 0;
	return add(address, runtime_of_name(name), name, name_size - file_size) ? 0 : -ENOMEM;
}
