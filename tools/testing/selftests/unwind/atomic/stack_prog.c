// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../common.h"
#include "stack_prog.h"

#define MOVE(to, value)		{ BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value }
#define POINT(to, map, offset)	{ BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_VALUE, 0, map }, \
				{ .imm = offset }

static int create_map(void)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(__u32);
	attr.value_size = sizeof(struct prog_stack);
	attr.max_entries = 1;
	attr.map_flags = BPF_F_MMAPABLE;
	return syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
}

static int load(int map, enum bpf_prog_type type, int flags)
{
	const struct bpf_insn insns[] = {
		POINT(BPF_REG_2, map, sizeof(__s64)),
		MOVE(BPF_REG_3, sizeof(struct prog_stack) - sizeof(__s64)),
		MOVE(BPF_REG_4, flags),
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_stack },
		POINT(BPF_REG_1, map, 0),
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0 },
		MOVE(BPF_REG_0, 1),
		{ BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.insns = (long)insns;
	attr.insn_cnt = sizeof(insns) / sizeof(*insns);
	attr.license = (long)"GPL";
	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

const volatile struct prog_stack *stack_prog_attach(int event, enum bpf_prog_type type, int flags)
{
	int map = create_map();
	void *result = mmap(NULL, sizeof(struct prog_stack), PROT_READ, MAP_SHARED, map, 0);

	if (result == MAP_FAILED || ioctl(event, PERF_EVENT_IOC_SET_BPF, load(map, type, flags)))
		return NULL;
	return result;
}
