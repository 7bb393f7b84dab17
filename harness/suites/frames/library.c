// SPDX-License-Identifier: GPL-2.0
/* What kinds.c calls through its PLT.  With FRAME, one of the plugins that it loads. */
#ifdef FRAME

void plugin_run(void (*callee)(void))
{
	char array[FRAME];

	asm volatile("" : : "r" (array) : "memory");
	callee();
	asm volatile("" : : "r" (array) : "memory");
}

#else

int library_function(int value)
{
	return value + 1;
}

int library_taken(int value)
{
	return value + 2;
}

static int library_chosen(int value)
{
	return value + 3;
}

#ifdef MUSL
int library_ifunc(int value) __attribute__((__alias__("library_chosen")));
#else
/* It runs under the lazy resolver, whose frame is in rbx. */
static void *library_choose(void)
{
	for (int i = 0; i < 100; i++)
		asm volatile("");
	return library_chosen;
}

int library_ifunc(int value) __attribute__((__ifunc__("library_choose")));
#endif

#endif
