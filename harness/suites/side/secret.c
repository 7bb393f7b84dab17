// SPDX-License-Identifier: GPL-2.0
/* Spins with a word all over its stack that is in no file. */
#include <stdio.h>

int main(void)
{
	volatile char text[1024];

	for (int turn = 0; turn < 1000000; turn++)
		snprintf((char *)text + turn % 64 * 16, 16, "%s%d", "secret", 6 * 7);
	return 0;
}
