// SPDX-License-Identifier: GPL-2.0
/* Spends its time in indirect calls and the PLT, for a build with retpolines. */
#include <stdlib.h>

__attribute__((__noinline__)) long calls(long (*volatile function)(long))
{
	long sum = 0;

	for (long i = 0; i < 10000000; i++)
		sum += function(i) + random();
	return sum;
}

int main(void)
{
	return !calls(labs);
}
