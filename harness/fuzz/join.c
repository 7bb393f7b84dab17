// SPDX-License-Identifier: GPL-2.0
/*
 * perf's joining of the stacks of a damaged recording.  An input spells the events briefly,
 * and they need not be well formed.  No sample may get frames that are not its own.
 *
 * The file's header is sound, and its events are those that joining looks at: perf's
 * own parsers of the rest trust their input.
 */
#include <byteswap.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>
#include <internal/lib.h>
#include <linux/err.h>
#include <linux/kernel.h>

#include "fuzz.h"
#include "util/accessors.h"
#include "util/callchain.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/deferred/rewrite.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/header.h"
#include "util/session.h"
#include "util/tool.h"

#define PERFILE2	0x32454c4946524550ULL
#define MAX_INPUT	4096
#define MAX_EVENTS	(MAX_INPUT / 2)
#define MAX_BYTES	(1 << 20)

/* The start of an input.  Each event is then a kind, a count of words, and the words. */
struct form {
	bool	pipe : 1;
	bool	swap : 1;
	bool	ordered : 1;
	bool	timed : 1;
	bool	with_id : 1;
	u8	max_stack;
	u8	packed_bytes;	/* in each compressed record, if not 0 */
	u8	cut;		/* from the end */
	u8	flip;		/* a byte of the compressed data, if not 0 */
};

struct buffer {
	u8	bytes[MAX_BYTES];
	size_t	size;
};

static struct form form;
static struct perf_session *session;
static struct buffer events, recording;
static struct stack {
	u32	tid;
	u64	cookie;
	size_t	nr;
	u64	*words;
} stacks[MAX_EVENTS];
static size_t nr_stacks, nr_written, nr_delivered;
static u64 words[MAX_BYTES / sizeof(u64)];

static void put(struct buffer *to, const void *data, size_t size)
{
	REQUIRE(size <= MAX_BYTES - to->size);
	memcpy(to->bytes + to->size, data, size);
	to->size += size;
}

static void put64(struct buffer *to, u64 value)
{
	value = form.swap ? bswap_64(value) : value;
	put(to, &value, sizeof(value));
}

static void put_header(struct buffer *to, u32 type, u16 misc, size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	if (form.swap)
		perf_event_header__bswap(&header);
	put(to, &header, sizeof(header));
}

static u64 expand(u8 brief)
{
	static const u64 special[] = {
		PERF_CONTEXT_USER_DEFERRED, PERF_CONTEXT_USER, PERF_CONTEXT_KERNEL,
		PERF_CONTEXT_MAX, -1ULL, 1ULL << 61, 1ULL << 63, 8181, 8182, 8190, 8192, 2000000000,
	};

	if (brief >= 0x100 - ARRAY_SIZE(special))
		return special[0xff - brief];
	/* A pid and a tid read the same in both byte orders. */
	return brief >= 0xe0 ? (brief & 3) * 0x100000001ULL : brief;
}

static void note_stack(u64 *body, size_t nr)
{
	size_t trailer = 1 + form.timed + form.with_id;

	if (nr >= 2 + trailer)
		stacks[nr_stacks++] = (struct stack) {
			body[nr - trailer] >> (form.swap ? 0 : 32), body[0], nr - 2, body + 2,
		};
}

static void make_events(const u8 *pos, const u8 *end)
{
	static const u32 types[] = {
		PERF_RECORD_SAMPLE, PERF_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_EXIT,
		PERF_RECORD_FINISHED_ROUND,
	};
	static const u16 miscs[] = {
		PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER, 0, PERF_RECORD_MISC_MMAP_BUILD_ID,
	};
	u64 *body = words;

	while (end - pos >= 2) {
		size_t given = min_t(size_t, (pos[1] % 32), (end - pos - 2)), nr = given;
		u32 type = types[pos[0] & 3];
		size_t ragged = pos[0] >> 4 == 0xe ? 4 : 0;

		/* As long as an event can be, with the padding in its middle. */
		if (pos[0] >> 4 == 0xf && events.size < MAX_BYTES / 4)
			nr = 8190;
		/* perf takes it on trust that these have room for their fields. */
		if (type == PERF_RECORD_EXIT)
			nr = max_t(size_t, nr, 6);
		if (type == PERF_RECORD_SAMPLE)
			nr = max_t(size_t, nr, 4);

		memset(body, 0, nr * sizeof(*body));
		for (size_t i = 0; i < given; i++)
			body[i < given / 2 ? i : nr - given + i] = expand(pos[2 + i]);

		/* Swapping such a sample is upstream's affair too. */
		if (type != PERF_RECORD_CALLCHAIN_DEFERRED && form.swap)
			ragged = 0;
		put_header(&events, type, miscs[pos[0] >> 2 & 3], nr * sizeof(u64) + ragged);
		for (size_t i = 0; i < nr; i++)
			put64(&events, body[i]);
		put(&events, "\0\0\0", ragged);

		if (type == PERF_RECORD_CALLCHAIN_DEFERRED)
			note_stack(body, nr);
		nr_written += type == PERF_RECORD_SAMPLE;
		body += nr;
		pos += 2 + given;
	}
}

static void put_packed_events(void)
{
	size_t part = form.packed_bytes * (1 + events.size / 4096);

	for (size_t pos = 0; pos < events.size; pos += part) {
		static u8 packed[PERF_SAMPLE_MAX_SIZE];
		size_t size = ZSTD_compress(packed, sizeof(packed), events.bytes + pos,
					    min(part, events.size - pos), 1);

		if (form.flip && pos + part >= events.size)
			packed[form.flip % min_t(size_t, size, 6)] ^= 0x55;
		put_header(&recording, PERF_RECORD_COMPRESSED, 0, size);
		put(&recording, packed, size);
	}
}

static void make_recording(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
			       (form.timed ? PERF_SAMPLE_TIME : 0) |
			       (form.with_id ? PERF_SAMPLE_ID : 0),
		.sample_id_all = 1,
		.defer_callchain = 1,
		.defer_output = 1,
		.sample_max_stack = form.max_stack,
	};
	u64 attr_size = sizeof(attr) + sizeof(struct perf_file_section);
	u64 attrs = sizeof(struct perf_file_header), data = attrs + attr_size, end;

	if (form.swap)
		perf_event__attr_swap(&attr);
	memset(recording.bytes, 0, data);
	put64(&recording, PERFILE2);
	if (form.pipe) {
		put64(&recording, sizeof(struct perf_pipe_file_header));
		put_header(&recording, PERF_RECORD_HEADER_ATTR, 0, sizeof(attr));
		put(&recording, &attr, sizeof(attr));
	} else {
		recording.size = attrs;
		put(&recording, &attr, sizeof(attr));
		recording.size = data;
	}

	data = recording.size;
	if (form.packed_bytes)
		put_packed_events();
	else
		put(&recording, events.bytes, events.size);
	end = recording.size;

	if (!form.pipe) {
		recording.size = sizeof(u64);
		put64(&recording, attrs);
		put64(&recording, attr_size);
		put64(&recording, attrs);
		put64(&recording, attr_size);
		put64(&recording, data);
		put64(&recording, end - data);
	}
	recording.size = end - min_t(u64, form.cut, end - data);
}

static bool was_recorded(const struct perf_sample *sample, const u64 *ips, size_t nr)
{
	for (const struct stack *s = stacks; s < stacks + nr_stacks; s++) {
		if (s->cookie == sample->deferred_cookie && s->tid == sample->tid && s->nr >= nr &&
		    !memcmp(s->words, ips, nr * sizeof(*ips)))
			return true;
	}
	return nr == 1 && ips[0] == sample->ip;
}

static DEFINE_SAMPLE_HANDLER(check_sample)
{
	static u64 rewritten[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
	const struct ip_callchain *old = sample->recorded_callchain, *chain = sample->callchain;
	struct perf_sample again;
	u64 nr_kernel, nr_user;

	nr_delivered++;
	REQUIRE(!sample->deferred_callchain);
	if (!old)
		return 0;

	nr_kernel = old->nr - 2;
	REQUIRE(chain->nr >= nr_kernel && !memcmp(chain->ips, old->ips, nr_kernel * sizeof(u64)));
	if (chain->nr > nr_kernel) {
		nr_user = chain->nr - nr_kernel - 1;
		REQUIRE(chain->ips[nr_kernel] == PERF_CONTEXT_USER);
		REQUIRE(!form.max_stack || nr_user <= form.max_stack);
		REQUIRE(was_recorded(sample, chain->ips + nr_kernel + 1, nr_user));
		for (u64 i = nr_kernel + 1; i < chain->nr; i++)
			REQUIRE(chain->ips[i] < PERF_CONTEXT_MAX);
	}

	if (perf_sample__rewrite(sample, event, (void *)rewritten, 0)) {
		REQUIRE(!evlist__parse_sample(session->evlist, (void *)rewritten, &again));
		REQUIRE(!memcmp(again.callchain->ips, chain->ips,
				again.callchain->nr * sizeof(u64)));
		perf_sample__exit(&again);
	}
	return 0;
}

static int skip_event(const struct perf_tool *tool, union perf_event *event,
		      struct perf_sample *sample, struct machine *machine)
{
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	struct perf_data data = { .mode = PERF_DATA_MODE_READ, .force = true };
	struct perf_tool tool;
	char path[32];

	if (size < sizeof(form) || size > MAX_INPUT)
		return -1;
	memcpy(&form, input, sizeof(form));
	events.size = 0;
	recording.size = 0;
	nr_stacks = 0;
	nr_written = 0;
	nr_delivered = 0;
	make_events(input + sizeof(form), input + size);
	make_recording();

	page_size = getpagesize();
	perf_quiet_option();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file_of(recording.bytes, recording.size));
	data.path = path;
	perf_tool__init(&tool, form.ordered && form.timed);
	tool.sample = check_sample;
	tool.exit = skip_event;
	tool.attr = perf_event__process_attr;
	tool.no_warn = true;

	session = perf_session__new(&data, &tool);
	if (IS_ERR(session))
		return 0;
	session->header.env.comp_mmap_len = 2 * PERF_SAMPLE_MAX_SIZE;
	zstd_init(&session->zstd_data, 0);
	if (!perf_session__process_events(session) && !form.cut && !form.flip)
		REQUIRE(nr_delivered == nr_written);
	REQUIRE(nr_delivered <= nr_written);
	/* perf's reader leaves its window mapped, and a process can have only so many. */
	if (session->one_mmap_addr)
		munmap(session->one_mmap_addr,
		       session->header.data_offset + session->header.data_size);
	zstd_fini(&session->zstd_data);
	perf_session__delete(session);
	return 0;
}
