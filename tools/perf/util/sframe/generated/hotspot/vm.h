/* SPDX-License-Identifier: GPL-2.0 */
/*
 * HotSpot's structures.  The JVM has tables for debuggers, gHotSpotVMStructs and gHotSpotVMTypes,
 * with the offset and the type of each field.  Each release has other fields.
 */
#ifndef __PERF_GENERATED_HOTSPOT_VM_H
#define __PERF_GENERATED_HOTSPOT_VM_H

#include "../answer.h"

/*
 * The fields that perf reads.  Each entry has the C++ class, the field's name, and whether every
 * supported JDK release has the field.  The name "sizeof" stands for the size of the class.
 */
#define VM_FIELDS(FIELD)							\
	FIELD(Abstract_VM_Version, _vm_major_version, true)			\
	FIELD(AbstractInterpreter, _code, true)					\
	FIELD(StubQueue, _stub_buffer, true)					\
	FIELD(StubQueue, _queue_end, true)					\
	FIELD(InterpreterCodelet, _size, true)					\
	FIELD(InterpreterCodelet, _description, true)				\
	FIELD(CodeCache, _heaps, true)						\
	FIELD(GrowableArrayBase, _len, true)					\
	FIELD(GrowableArray, _data, true)					\
	FIELD(CodeHeap, _memory, true)						\
	FIELD(CodeHeap, _segmap, true)						\
	FIELD(CodeHeap, _log2_segment_size, true)				\
	FIELD(VirtualSpace, _low, true)						\
	FIELD(VirtualSpace, _high, true)					\
	FIELD(HeapBlock, _used, true)						\
	FIELD(CodeBlob, _name, true)						\
	FIELD(CodeBlob, _size, true)						\
	FIELD(CodeBlob, _frame_size, true)					\
	FIELD(CodeBlob, _frame_complete_offset, true)				\
	FIELD(CodeBlob, _data_offset, true)					\
	FIELD(CodeBlob, _code_begin, false)					\
	FIELD(CodeBlob, _code_offset, false)					\
	FIELD(CodeBlob, _mutable_data, false)					\
	FIELD(CodeBlob, _relocation_size, false)				\
	FIELD(nmethod, _method, true)						\
	FIELD(nmethod, _compile_id, true)					\
	FIELD(nmethod, _entry_bci, true)					\
	FIELD(nmethod, _osr_entry_point, true)					\
	FIELD(nmethod, _entry_point, false)					\
	FIELD(nmethod, _entry_offset, false)					\
	FIELD(nmethod, _verified_entry_point, false)				\
	FIELD(nmethod, _verified_entry_offset, false)				\
	FIELD(nmethod, _stub_offset, true)					\
	FIELD(nmethod, _exception_offset, true)					\
	FIELD(nmethod, _deopt_handler_begin, false)				\
	FIELD(nmethod, _deopt_handler_offset, false)				\
	FIELD(nmethod, _deopt_mh_handler_begin, false)				\
	FIELD(nmethod, _deopt_mh_handler_offset, false)				\
	FIELD(nmethod, _orig_pc_offset, true)					\
	FIELD(nmethod, _metadata_offset, false)					\
	FIELD(nmethod, _scopes_pcs_offset, true)				\
	FIELD(nmethod, _scopes_data_begin, false)				\
	FIELD(nmethod, _scopes_data_offset, false)				\
	FIELD(nmethod, _dependencies_offset, false)				\
	FIELD(nmethod, _immutable_data, false)					\
	FIELD(PcDesc, _pc_offset, true)						\
	FIELD(PcDesc, _scope_decode_offset, true)				\
	FIELD(Method, _constMethod, true)					\
	FIELD(ConstMethod, _constants, true)					\
	FIELD(ConstMethod, _flags, true)					\
	FIELD(ConstMethod, _code_size, true)					\
	FIELD(ConstMethod, _name_index, true)					\
	FIELD(ConstantPool, _pool_holder, true)					\
	FIELD(ConstantPool, _source_file_name_index, true)			\
	FIELD(InstanceKlass, _constants, true)					\
	FIELD(Klass, _name, true)						\
	FIELD(Symbol, _length, true)						\
	FIELD(Symbol, _body, true)						\
	FIELD(HeapBlock, sizeof, true)						\
	FIELD(InterpreterCodelet, sizeof, true)					\
	FIELD(PcDesc, sizeof, true)						\
	FIELD(ConstMethod, sizeof, true)					\
	FIELD(ConstantPool, sizeof, true)

#define VM_ENUM(type, name, always)	VM_##type##_##name,
enum vm_field_id { VM_FIELDS(VM_ENUM) NR_VM_FIELDS };

/*
 * Where a field is in this JVM.  @offset is its offset in the class, but the address for a static
 * field, and the size of the class for "sizeof".  @size is 0 if the JVM lacks the field.
 */
struct vm_field {
	u64	offset;
	u8	size;
};

extern struct vm_field vm_fields[NR_VM_FIELDS];
extern int vm_version;

#define vm_has(type, name)		(vm_fields[VM_##type##_##name].size != 0)
#define vm_offset(type, name)		(vm_fields[VM_##type##_##name].offset)
#define vm_read(object, type, name)	vm_field__read(VM_##type##_##name, object, NULL)
#define vm_guarded(answer, object, type, name) vm_field__read(VM_##type##_##name, object, answer)

bool vm__read_tables(void);
u64 vm_field__read(enum vm_field_id id, u64 object, struct gen_answer *answer);
u32 vm__read_compressed(u64 *addr);

/**
 * struct vm_blob - a CodeBlob: a compiled method, a stub or the interpreter in the code cache
 * @addr: Its address.
 * @code: The address of its first instruction.
 * @end: The address after its last instruction.
 * @frame_size: The bytes of its frame, with the return address, or 0 if that is not fixed.
 * @name: The JVM's name for the blob, such as "nmethod" or "Interpreter".
 */
struct vm_blob {
	u64	addr;
	u64	code;
	u64	end;
	s32	frame_size;
	char	name[64];
};

/* The rule of @blob once its frame has been built */
static inline struct gen_rule vm_blob__rule(const struct vm_blob *blob)
{
	return (struct gen_rule) {
		.cfa = { blob->frame_size, GEN_SP, false },
		.ra = { blob->frame_size - GEN_WORD, GEN_SP, true },
		.fp = { blob->frame_size - 2 * GEN_WORD, GEN_SP, true },
	};
}

/* method.c */
int vm_method__add_function(u64 method, struct gen_answer *answer);
u32 vm_method__line(u64 method, s32 bci);
void vm_method__answer(u64 method, struct gen_answer *answer);

/* interpreter.c */
struct gen_rule vm_interpreter__entry_rule(void);
void vm_interpreter__answer(u64 addr, struct gen_answer *answer);

/* nmethod.c */
void vm_nmethod__answer(const struct vm_blob *blob, struct gen_answer *answer);

/* scopes.c */
void vm_nmethod__add_name(const struct vm_blob *blob, struct gen_answer *answer);

#endif /* __PERF_GENERATED_HOTSPOT_VM_H */
