// SPDX-License-Identifier: GPL-2.0
/* A library whose table can be evicted.  One of its functions always has a frame pointer. */
#define __frame	__attribute__((__noipa__))

/* The padding keeps the table off the file's pages that are in use, so it can be evicted. */
const char padding_before[1 << 16] = { 1 };
__asm__(".section .padding_after, \"a\"; .zero 1 << 16; .previous");

static __frame int innermost(int (*callback)(void))
{
	return callback() + 1;
}

/*
 * The array is mostly uninitialized, so it still holds return addresses from earlier calls.  A
 * walk must not take those for frames.
 */
static __frame int with_old_stack(int (*callback)(void))
{
	volatile long unset[64];

	unset[0] = 1;
	return innermost(callback) + unset[0];
}

static __frame int with_array(int (*callback)(void), int size)
{
	volatile char array[size];

	array[0] = 1;
	return with_old_stack(callback) + array[0];
}

static __frame int outer(int (*callback)(void))
{
	return with_array(callback, 40) + 1;
}

int chain(int (*callback)(void))
{
	return outer(callback) + 1;
}
