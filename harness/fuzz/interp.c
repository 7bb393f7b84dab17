// SPDX-License-Identifier: GPL-2.0
/*
 * What perf does with an interpreter's data: the strings of a function from the traced program,
 * and the records of functions and of frames from a file.  Names must come out as harmless text.
 */
#include <string.h>

#include <linux/kernel.h>

#include "fuzz.h"
#include "util/event.h"
#include "util/interp/functions.h"
#include "util/interp/interp.h"

#define MAX_INPUT	16384
#define NATIVE_FRAMES	4

/* The start of an input */
struct head {
	u8	runtime;
	u8	forms[UNWIND_INTERP_MAX_STRINGS];
	u8	shares[UNWIND_INTERP_MAX_STRINGS];
	u8	depth;
	u16	status;
	s32	detail;
};

static u64 record[PERF_SAMPLE_MAX_SIZE / sizeof(u64)];
static union perf_event *const event = (void *)record;

/* Takes @bytes for a function's strings, and makes its record.  Returns whether that is one. */
static bool describe(const struct head *head, const u8 *bytes, size_t size, u64 id)
{
	enum interp_runtime_id runtime = head->runtime % 2 ? INTERP_PHP : INTERP_PYTHON;
	struct unwind_interp_function entry = { .detail = head->detail };
	u8 *strings[UNWIND_INTERP_MAX_STRINGS];
	static struct interp_description function;
	bool done;

	/* Each string has an allocation of its own, so that ASan sees a read beyond it. */
	for (int i = 0; i < UNWIND_INTERP_MAX_STRINGS; i++) {
		entry.forms[i] = head->forms[i] % 5;
		entry.sizes[i] = size * head->shares[i] / 255;
		strings[i] = memcpy(malloc(entry.sizes[i]), bytes, entry.sizes[i]);
		bytes += entry.sizes[i];
		size -= entry.sizes[i];
	}
	function.name.size = 0;
	function.file.size = 0;
	function.nr_rows = 0;
	done = interp_runtimes[runtime].describe(&entry, (const u8 **)strings, &function);
	if (done)
		interp_function__encode(event, id, runtime, &function);
	for (int i = 0; i < UNWIND_INTERP_MAX_STRINGS; i++)
		free(strings[i]);
	return done;
}

static void check_name(u64 ip)
{
	size_t size = interp__make_ksymbol(ip, event);

	if (!size)
		return;
	for (const u8 *pos = (u8 *)event->ksymbol.name; *pos; pos++)
		REQUIRE(*pos >= ' ' && *pos != 0x7f);
	event->header.size = size;
	REQUIRE(!interp__read_ksymbol(event));
}

/* Takes @bytes for frames, of which most have the function @id. */
static void merge(const struct head *head, const u8 *bytes, size_t size, u64 id)
{
	static const u64 native[NATIVE_FRAMES] = { 100, 200, 300, 400 };
	size_t nr = min_t(size_t, size / 4, 64), total;
	struct unwind_interp_stack *stack = malloc(sizeof(*stack) + nr * sizeof(*stack->frames));
	u64 *out = malloc(INTERP_MAX_MERGED * sizeof(*out)), last = 0;
	u16 status = head->status;

	*stack = (struct unwind_interp_stack) { head->runtime, 150, 350, head->status >> 12, nr };
	for (size_t i = 0; i < nr; i++, bytes += 4)
		stack->frames[i] = (struct unwind_interp_frame) {
			bytes[0] ? id : 0,
			(u64)(bytes[1] % 2) << 48 | (u64)(bytes[2] % 6) << 32 | bytes[3],
		};
	interp__hide = head->depth & 1;
	total = interp_stack__merge(stack, head->depth, native, NATIVE_FRAMES, out, &status);

	for (size_t i = 0; i < total; i++) {
		if (interp__is_address(out[i])) {
			check_name(out[i]);
			continue;
		}
		REQUIRE(out[i] > last && out[i] <= native[NATIVE_FRAMES - 1]);
		last = out[i];
	}
	free(out);
	free(stack);
}

/* Takes @bytes for the body of a record from a file, first of a function and then of a symbol. */
static void read_records(const u8 *bytes, size_t size, u64 id)
{
	union perf_event *copy = malloc(sizeof(copy->callchain_deferred) + size);

	memcpy(copy->callchain_deferred.ips, bytes, size);
	copy->header.size = sizeof(copy->callchain_deferred) + size;
	if (size >= sizeof(id))
		copy->callchain_deferred.ips[0] = id;
	REQUIRE(!interp_function__add(copy));

	copy->ksymbol.addr = INTERP_ADDRESS_BASE + (id << 20);
	copy->ksymbol.flags = size ? bytes[size - 1] : 0;
	interp__read_ksymbol(copy);
	check_name(copy->ksymbol.addr);
	free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	struct head head;
	static u64 id;

	if (size < sizeof(head) || size > MAX_INPUT)
		return -1;
	memcpy(&head, input, sizeof(head));
	input += sizeof(head);
	size -= sizeof(head);

	if (describe(&head, input, size, ++id)) {
		interp_function__abridge(event);
		REQUIRE(!interp_function__add(event));
	}
	merge(&head, input, size, id);
	read_records(input, size, ++id);
	merge(&head, input, size, id);
	interp_function__encode_scopes(event, ++id, input, size);
	REQUIRE(!interp_function__add(event));
	merge(&head, input, size, id);
	if (!(id % 1023)) {
		interp_functions__forget_records();
		interp_functions__clear();
	}
	return 0;
}
