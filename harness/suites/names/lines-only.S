/* SPDX-License-Identifier: GPL-2.0 */
/* DWARF like that which perf inject makes for JIT code: a unit that has only a line table. */

	.file	1 "Hot.java"
	.text
	.globl	main
	.type	main, @function
main:
	.loc	1 7
	nop
	.loc	1 8
at_second:
	ret
	.size	main, . - main

	.section .debug_abbrev, "", @progbits
	.byte	1, 0x11, 0		/* DW_TAG_compile_unit, with no children */
	.byte	0x10, 0x06, 0, 0	/* DW_AT_stmt_list, in four bytes */
	.byte	0

	.section .debug_info, "", @progbits
	.long	2f - 1f
1:	.short	2			/* the version */
	.long	.debug_abbrev
	.byte	8			/* the size of an address */
	.byte	1
	.long	0
2:
	.section .note.GNU-stack, "", @progbits
