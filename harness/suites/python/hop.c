// SPDX-License-Identifier: GPL-2.0
/* A native frame that has to stand between two particular Python frames. */

void hop(void (*callback)(void))
{
	callback();
	/* Keep the call from becoming a jump. */
	asm volatile("");
}
