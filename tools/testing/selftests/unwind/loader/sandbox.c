// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: sandbox einval|kill PROGRAM [ARGUMENT...]
 *
 * Runs a program under a seccomp filter for prctl(), which plays either an older
 * kernel or a strict sandbox.  It needs root, so that set-ID programs still work.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void filter_prctl(unsigned int action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(struct sock_filter), filter };

	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
		err(1, "seccomp");
}

int main(int argc, char **argv)
{
	if (argc >= 3 && !strcmp(argv[1], "einval"))
		filter_prctl(SECCOMP_RET_ERRNO | EINVAL);
	else if (argc >= 3 && !strcmp(argv[1], "kill"))
		filter_prctl(SECCOMP_RET_KILL_PROCESS);
	else
		errx(2, "usage: sandbox einval|kill PROGRAM [ARGUMENT...]");

	execv(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}
