// SPDX-License-Identifier: GPL-2.0

package main

/*
#cgo CFLAGS: -O2 -fomit-frame-pointer
extern int calledBack(int n);

static __attribute__((noipa)) int c_inner(int n)
{
	for (int i = 0; i < 100000; i++)
		__asm__ volatile("");
	return calledBack(n) + 1;
}

static __attribute__((noipa)) int c_outer(int n)
{
	return c_inner(n) + 1;
}
*/
import "C"

//export calledBack
func calledBack(n C.int) C.int {
	return C.int(fib(int(n)))
}

func init() {
	foreign = func() { C.c_outer(18) }
}
