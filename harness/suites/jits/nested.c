// SPDX-License-Identifier: GPL-2.0
/* For a JIT compiler to run.  All its time is spent exactly four calls deep, counting main(). */
#include <stdlib.h>

static __attribute__((__noinline__)) long inner(volatile int *count)
{
	volatile char bytes[100];

	for (int i = 0; i < *count; i++)
		bytes[i % 100] = i;
	return bytes[1];
}

static __attribute__((__noinline__)) long middle(int count)
{
	return inner(&count) + 1;
}

static __attribute__((__noinline__)) long outer(int count)
{
	return middle(count) * middle(count + 1);
}

int main(int argc, char **argv)
{
	long sum = 0;

	for (int i = 0; i < 100; i++)
		sum += outer(400000 + argc + i);
#ifdef NEVER_RETURNS
	exit(!sum);
#endif
	return !sum;
}
