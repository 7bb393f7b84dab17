// SPDX-License-Identifier: GPL-2.0
/* Runs the JavaScript given as an argument in Duktape, and prints its value. */
#include <stdio.h>

#include "duktape.h"

int main(int argc, char **argv)
{
	duk_context *context = duk_create_heap_default();
	int failed;

	if (!context || argc != 2)
		return 2;

	failed = duk_peval_string(context, argv[1]);
	puts(duk_safe_to_string(context, -1));
	duk_destroy_heap(context);
	return failed;
}
