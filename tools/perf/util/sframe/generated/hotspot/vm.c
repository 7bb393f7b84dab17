// SPDX-License-Identifier: GPL-2.0
/* Reading the tables in which HotSpot describes its own structures. */
#include <stdio.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/string.h>

#include "../memory.h"
#include "../symbols.h"
#include "vm.h"

#define OLDEST_VERSION	17
/* From this release on, a compressed number has no zero bytes. */
#define FIRST_WITHOUT_ZERO	20
#define MAX_ENTRIES	16384

#define VM_NAMES(type, name, always)	{ #type, #name, always },
static const struct {
	const char	*type, *name;
	bool		always;
} wanted[] = { VM_FIELDS(VM_NAMES) };

struct vm_field vm_fields[NR_VM_FIELDS];
int vm_version;

/* Returns the variable gHotSpotVM@name. */
static u64 variable(const char *name)
{
	char symbol[64];

	scnprintf(symbol, sizeof(symbol), "gHotSpotVM%s", name);
	return gen_memory__word(gen_symbols__find(symbol));
}

static u8 size_of(const char *type)
{
	if (strchr(type, '*') || strstr(type, "address"))
		return sizeof(u64);
	if (strstr(type, "u2") || strstr(type, "16"))
		return sizeof(u16);
	return strstr(type, "bool") ? sizeof(bool) : sizeof(u32);
}

/*
 * Stores @field in vm_fields[] if perf needs it.  Names such as "HeapBlock::Header",
 * "GrowableArray<int>" and "_flags._flags" are first truncated in place to their first word.
 */
static void note(char *type, char *name, struct vm_field field)
{
	type[strcspn(type, ":<")] = '\0';
	name[strcspn(name, ".")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		/* Up to JDK 22, some fields of nmethod are in its base class CompiledMethod. */
		if (!vm_fields[i].size && !strcmp(wanted[i].name, name) &&
		    !strcmp(wanted[i].type, strcmp(type, "CompiledMethod") ? type : "nmethod"))
			vm_fields[i] = field;
	}
}

static void read_structs(void)
{
	u64 type_at = variable("StructEntryTypeNameOffset"), entry = variable("Structs");
	u64 name_at = variable("StructEntryFieldNameOffset");
	u64 kind_at = variable("StructEntryTypeStringOffset");
	u64 static_at = variable("StructEntryIsStaticOffset");
	u64 offset_at = variable("StructEntryOffsetOffset");
	u64 address_at = variable("StructEntryAddressOffset");
	u64 stride = variable("StructEntryArrayStride");
	char type[64], name[64], kind[64];

	for (int i = MAX_ENTRIES; i-- && gen_memory__word(entry + type_at); entry += stride) {
		bool is_static = gen_memory__number(entry + static_at, sizeof(u32));

		gen_memory__string(gen_memory__word(entry + type_at), type, sizeof(type));
		gen_memory__string(gen_memory__word(entry + name_at), name, sizeof(name));
		gen_memory__string(gen_memory__word(entry + kind_at), kind, sizeof(kind));
		note(type, name, (struct vm_field) {
			gen_memory__word(entry + (is_static ? address_at : offset_at)),
			size_of(kind),
		});
	}
}

static void read_types(void)
{
	u64 type_at = variable("TypeEntryTypeNameOffset");
	u64 size_at = variable("TypeEntrySizeOffset");
	u64 entry = variable("Types"), stride = variable("TypeEntryArrayStride");
	char type[64], name[] = "sizeof";

	for (int i = MAX_ENTRIES; i-- && gen_memory__word(entry + type_at); entry += stride) {
		struct vm_field size = { gen_memory__word(entry + size_at), sizeof(u64) };

		gen_memory__string(gen_memory__word(entry + type_at), type, sizeof(type));
		if (!strchr(type, ':'))
			note(type, name, size);
	}
}

/* Fills in vm_fields[] and vm_version.  Returns whether perf supports this JDK release. */
bool vm__read_tables(void)
{
	read_structs();
	read_types();
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (wanted[i].always && !vm_fields[i].size)
			return false;
	}
	vm_version = vm_read(0, Abstract_VM_Version, _vm_major_version);
	return vm_version >= OLDEST_VERSION &&
	       (vm_has(CodeBlob, _code_begin) || vm_has(CodeBlob, _code_offset)) &&
	       (vm_has(nmethod, _entry_point) || vm_has(nmethod, _entry_offset)) &&
	       (vm_has(nmethod, _metadata_offset) || vm_has(CodeBlob, _mutable_data)) &&
	       (vm_has(nmethod, _deopt_handler_begin) || vm_has(nmethod, _deopt_handler_offset)) &&
	       (vm_has(nmethod, _scopes_data_begin) || vm_has(nmethod, _scopes_data_offset));
}

/*
 * Returns the field @id of @object, or 0 if it is absent or unreadable.  If @answer is not NULL, it
 * gets a guard on the field.
 */
u64 vm_field__read(enum vm_field_id id, u64 object, struct gen_answer *answer)
{
	const struct vm_field *field = &vm_fields[id];

	if (!field->size)
		return 0;
	return answer ? gen_answer__guarded(answer, object + field->offset, field->size) :
			gen_memory__number(object + field->offset, field->size);
}

/*
 * Reads a number in the format UNSIGNED5 at *@addr, and moves on.  It has up to five bytes, lowest
 * first, of which each is worth 64 times the one before.  A byte below 192 is the last.
 */
u32 vm__read_compressed(u64 *addr)
{
	u32 sum = 0, byte = 192, bias = vm_version >= FIRST_WITHOUT_ZERO;

	for (int i = 0; i < 5 && byte >= 192; i++) {
		byte = gen_memory__number((*addr)++, 1);
		sum += (byte - bias) << 6 * i;
	}
	return sum;
}
