// SPDX-License-Identifier: GPL-2.0

// Spends its time in C that never calls back into Go.
package main

/*
static __attribute__((noipa)) void c_spin(void)
{
	for (long i = 0; i < 1000000000; i++)
		__asm__ volatile("");
}
*/
import "C"

//go:noinline
func enter() {
	C.c_spin()
}

func main() {
	enter()
}
