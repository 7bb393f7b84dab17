// SPDX-License-Identifier: GPL-2.0
/* The seccomp filter under which a worker process (see supply/worker.c) converts a file. */
#include <errno.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "confine.h"

#if defined(__x86_64__)
#define OWN_ARCH	AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCH	AUDIT_ARCH_AARCH64
#elif defined(__s390x__)
#define OWN_ARCH	AUDIT_ARCH_S390X
#endif

#define LOAD(offset)	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define REFUSE		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define ALLOW(value)	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),	\
			BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REQUIRE(value)	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), REFUSE
#define LOW_HALF(arg)	(offsetof(struct seccomp_data, args[arg]) +		\
			 4 * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))

/*
 * Takes away the caller's ability to open, execute, signal or connect to anything, and allows
 * only the ioctls @request and @other.  So a hostile file that takes control of the converter gains
 * none of perf's privileges.  Before this call the file is parsed by little more than libelf, which
 * perf also uses to read its symbols.
 */
void sframe_confine(unsigned int request __attribute__((__unused__)),
		    unsigned int other __attribute__((__unused__)))
{
#ifdef OWN_ARCH
	struct sock_filter rules[] = {
		LOAD(offsetof(struct seccomp_data, arch)),
		REQUIRE(OWN_ARCH),
		LOAD(offsetof(struct seccomp_data, nr)),
		ALLOW(SYS_pread64), ALLOW(SYS_read), ALLOW(SYS_write), ALLOW(SYS_lseek),
		ALLOW(SYS_close), ALLOW(SYS_brk), ALLOW(SYS_mmap), ALLOW(SYS_mremap),
		ALLOW(SYS_munmap), ALLOW(SYS_sysinfo), ALLOW(SYS_clock_gettime),
		ALLOW(SYS_ppoll), ALLOW(SYS_wait4), ALLOW(SYS_exit_group),
		REQUIRE(SYS_ioctl),
		LOAD(LOW_HALF(1)),
		ALLOW(request), ALLOW(other),
		REFUSE,
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0);
#endif
}
