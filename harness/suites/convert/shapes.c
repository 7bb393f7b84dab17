// SPDX-License-Identifier: GPL-2.0
/* A program for the converter: ordinary code, and code to be discarded. */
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

int main(void)
{
	return !recurse(3);
}
