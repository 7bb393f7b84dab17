/* SPDX-License-Identifier: GPL-2.0 */
/* Symbols that are easily misread.  The checks sample at the labels that start with "at_". */

	.macro	function name, place
	.type	"\name", @function
"\name":
	.cfi_startproc
	nop
\place:	nop
	ret
	.cfi_endproc
	.size	"\name", . - "\name"
	.endm

	.text
	function f, at_f
	function rd, at_rd
	function _ZN4shop6Engine3runEi, at_cxx
	function "_ZN4shop13Cart$LT$T$GT$5total17h0123456789abcdefE", at_rust
	function _RNvNtCs1234_4shop4cart5total, at_rust_v0
	function BOMB, at_bomb

	/* As OCaml marks the start of a module */
	.globl	module_code_begin
module_code_begin:
	function leaf, at_leaf

	.type	looping, @function
looping:
	nop
	.globl	again
again:	.skip	8, 0x90
at_again:
	ret
	.size	looping, . - looping

	.globl	sizeless
sizeless:
	nop
at_sizeless:
	ret
	function hidden, at_hidden

	.globl	main
	function main, at_main

	.section .note.GNU-stack, "", @progbits
