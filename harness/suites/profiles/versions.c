// SPDX-License-Identifier: GPL-2.0
/* A program whose versions differ only in how much hashing they do, which ROUNDS sets. */
#define __frame	__attribute__((__noipa__))

static volatile unsigned long sum;

static inline __attribute__((__always_inline__)) void work(long steps)
{
	for (long i = 0; i < steps; i++)
		sum += i;
}

static __frame void parse(void)
{
	work(200000);
}

static __frame void hash(void)
{
	work(100000L * ROUNDS);
}

static __frame void serve(void)
{
	parse();
	hash();
	sum++;
}

int main(void)
{
	for (int request = 0; request < 300; request++)
		serve();
	return 0;
}
