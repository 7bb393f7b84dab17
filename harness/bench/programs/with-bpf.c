// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: with-bpf PROGRAM COMMAND...
 *
 * Runs a command with one program of stack.bpf.c attached.  Then prints how many
 * frames bpf_get_stack() gave last.
 */
#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stack.skel.h"

int main(int argc, char **argv)
{
	struct stack *skel = stack__open_and_load();
	int status;

	if (!skel || argc < 3 ||
	    !bpf_program__attach(bpf_object__find_program_by_name(skel->obj, argv[1])))
		errx(1, "cannot attach the program");
	if (!fork()) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	if (wait(&status) < 0 || status)
		return 1;
	printf("%ld\n", skel->bss->size / 8);
	return 0;
}
