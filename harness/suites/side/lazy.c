// SPDX-License-Identifier: GPL-2.0
/*
 * A program to single-step from its entry to its exit.  That covers the code of the start files,
 * which has no CFI, and the lazy resolver.  strspn() is an IFUNC that has not been called yet.
 */
#include <string.h>

int main(int argc, char **argv)
{
	return strspn(argv[0], argv[0]) == 0;
}
