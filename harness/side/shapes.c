// SPDX-License-Identifier: GPL-2.0
/* A program for the converter: ordinary code, code to be discarded, and odd rules. */
#include <stdio.h>

#define __frame	__attribute__((__noipa__))

/* Long enough to reach real code, once the linker has moved its CFI to address 0. */
__frame int unused(void)
{
	char text[12345];

	asm volatile(".fill 0x8000, 1, 0x90");
	return snprintf(text, sizeof(text), "%p", text);
}

static __frame int recurse(int depth)
{
	char text[200];

	return depth ? snprintf(text, sizeof(text), "%d", recurse(depth - 1)) : 0;
}

#ifdef ODD_RULES
/* One byte for each rule.  Only the third and the fifth are beyond SFrame. */
asm(".text; odd: .cfi_startproc\n"
    "nop; .cfi_def_cfa %r11, 24\n"
    "nop; .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8\n"	/* *(rsp + 8) + 8 */
    "nop; .cfi_def_cfa %rsp, 16; .cfi_val_offset %rbp, -16\n"
    "nop; .cfi_undefined %rbp\n"
    "nop; .cfi_same_value %rbp; .cfi_val_offset %rip, 0\n"
    "nop; .cfi_register %rip, %rdi; .cfi_register %rsp, %r8\n"
    "nop; .cfi_restore %rsp; .cfi_offset %rip, -8\n"
    /* More rows than one piece has, and offsets of every width. */
    ".rept 200; .cfi_adjust_cfa_offset 200; nop; .endr\n"
    "ret; .cfi_endproc");
#endif

int main(void)
{
	return !recurse(3);
}
