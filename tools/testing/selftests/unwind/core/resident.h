/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the tests' files in the page cache.  Without the readahead worker, a walk does not
 * read an uncached page from a file system that has a server, such as NFS or 9p, and the
 * tests may well be run from one.  Linking resident.o is enough for the program itself and
 * for the libraries that it starts with.
 */
#ifndef SELFTESTS_UNWIND_RESIDENT_H
#define SELFTESTS_UNWIND_RESIDENT_H

/*
 * Maps and reads in the files in this program's directory whose names match the glob
 * @pattern.  They stay cached while the caller lives.  Exits if there are none.
 */
void keep_resident(const char *pattern);

#endif /* SELFTESTS_UNWIND_RESIDENT_H */
