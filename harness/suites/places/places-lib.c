// SPDX-License-Identifier: GPL-2.0
/* A library that needs no loader.  ENTRY is defined as the name of its entry point. */

static __attribute__((__noipa__)) void relay(void (*callback)(void))
{
	volatile char room[56] = {};

	callback();
	room[1] = room[0];
}

void ENTRY(void (*callback)(void))
{
	volatile char room[24] = {};

	relay(callback);
	room[1] = room[0];
}
