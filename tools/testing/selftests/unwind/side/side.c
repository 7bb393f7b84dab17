// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../builder.h"
#include "side.h"

/* A memfd in which a subject leaves its callers, since its parent may not read its memory. */
#define EXPECTED_FD	99
#define EXPECTED_SIZE	2

typedef void (*entry_t)(const char *path, const char * const *argv, void *envp);

static int result(long value)
{
	return value < 0 ? -errno : 0;
}

int write_code(int fd)
{
	return result(pwrite(fd, side_code, CODE_SIZE, 0));
}

int create_code(const char *path, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT, mode), err = fd < 0 ? -errno : write_code(fd);

	close(fd);
	return err;
}

int side_setup(void)
{
	return scratch_setup() ?: result(dup2(memfd_create("expected", 0), EXPECTED_FD)) ?:
	       create_code(CODE, 0644);
}

int supplier_new(unsigned long flags)
{
	int fd = prctl(PR_SUPPLY_SFRAME, flags, 0, 0, 0);

	return fd < 0 ? -errno : fd;
}

int supplier_ioctl(int supplier, unsigned long request, unsigned long arg)
{
	return result(ioctl(supplier, request, arg));
}

struct unwind_side_claim claim(int supplier, const char *path)
{
	struct unwind_side_claim file = { .fd = open(path, O_RDONLY) };
	int err = supplier_ioctl(supplier, UNWIND_SIDE_IOC_CLAIM, (long)&file);

	if (err) {
		close(file.fd);
		file.fd = err;
	}
	return file;
}

static int take_request(int supplier, struct unwind_side_claim *request, int timeout_ms)
{
	struct statx st;
	int err;

	/*
	 * Requests also come for the test program and its libraries.  Answer those with no
	 * table.
	 */
	for (;;) {
		poll(&(struct pollfd) { supplier, POLLIN }, 1, timeout_ms);
		err = supplier_ioctl(supplier, UNWIND_SIDE_IOC_NEXT, (long)request) ?:
		      result(statx(request->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &st));
		if (err || st.stx_size == CODE_SIZE)
			return err;
		give_none(supplier, *request);
	}
}

int next_request(int supplier, struct unwind_side_claim *request)
{
	return take_request(supplier, request, 10000);
}

int next_request_now(int supplier, struct unwind_side_claim *request)
{
	return take_request(supplier, request, 0);
}

bool has_request(int supplier)
{
	return poll(&(struct pollfd) { supplier, POLLIN }, 1, 0) == 1;
}

int let_wait(int supplier, unsigned int timeout_ms, unsigned int flags)
{
	struct unwind_side_wait wait = { timeout_ms, flags };

	return supplier_ioctl(supplier, UNWIND_SIDE_IOC_WAIT, (long)&wait);
}

struct unwind_side_status status_of(int supplier)
{
	struct unwind_side_status status;

	memset(&status, 0xff, sizeof(status));
	ioctl(supplier, UNWIND_SIDE_IOC_STATUS, &status);
	return status;
}

struct unwind_side_answer answer_for(struct unwind_side_claim file, size_t padding)
{
	static const struct sf_format format = { .version = 3, .pc_relative = true };
	const struct sf_func functions[] = {
		{ ENTRY_PLAIN, 64, SF_ROWS(SF_SP(0, CODE_FRAME, -16)) },
		{ ENTRY_FRAME_IN_RBX, 64, SF_ROWS(SF_FLEX(0, DWARF_EXTRA << 3 | 1, CODE_FRAME)),
		  .flexible = true },
		{ ENTRY_EXIT, 128, SF_ROWS(SF_SP(0, CODE_FRAME, -16)) },
	};
	const struct sf_func rbx = { ENTRY_PLAIN, 64, SF_ROWS(SF_SP(0, 8, -24)) };
	static char table[1 << 26], extra[256];

	return (struct unwind_side_answer) {
		.claim = file,
		.table = (long)table,
		.table_size = sf_build(table, 256, &format, functions, 3) + padding,
		.extra = (long)extra,
		.extra_size = sf_build(extra, sizeof(extra), &format, &rbx, 1),
		.extra_reg = DWARF_EXTRA,
	};
}

static int give(int supplier, struct unwind_side_answer answer)
{
	int err = supplier_ioctl(supplier, UNWIND_SIDE_IOC_ANSWER, (long)&answer);

	close(answer.claim.fd);
	return err;
}

int give_table(int supplier, struct unwind_side_claim file)
{
	return give(supplier, answer_for(file, 0));
}

int give_none(int supplier, struct unwind_side_claim file)
{
	return give(supplier, (struct unwind_side_answer) { .claim = file });
}

int supply(int supplier, const char *path)
{
	struct unwind_side_claim file = claim(supplier, path);

	return file.fd < 0 ? file.fd : give_table(supplier, file);
}

int act_as(uid_t uid)
{
	if (!uid)
		return result(setresuid(0, 0, 0)) ?: result(setresgid(0, 0, 0));
	return result(setresgid(uid, uid, 0)) ?: result(setresuid(uid, uid, 0));
}

pid_t fork_as(uid_t uid)
{
	pid_t child = fork();

	if (child)
		return child < 0 || waitpid(child, NULL, WUNTRACED) == child ? child : -1;

	/* The child's copy of a supplier's descriptor would keep the supplier alive. */
	close_range(3, EXPECTED_FD - 1, 0);
	if (act_as(0) || setresgid(uid, uid, uid) || setresuid(uid, uid, uid) ||
	    prctl(PR_SET_DUMPABLE, 1) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		_exit(1);
	raise(SIGSTOP);
	return 0;
}

static __frame void call_code(entry_t entry)
{
	static const char * const argv[] = { "true", NULL };
	void *ips[1 + EXPECTED_SIZE];

	if (backtrace(ips, 1 + EXPECTED_SIZE) != 1 + EXPECTED_SIZE ||
	    pwrite(EXPECTED_FD, ips + 1, EXPECTED_SIZE * sizeof(*ips), 0) < 0)
		_exit(1);
	raise(SIGSTOP);
	entry("/bin/true", argv, NULL);
	no_tail_call();
}

void be_subject_at(const void *function)
{
	call_code((entry_t)function);
	_exit(0);
}

void be_subject(int fd, enum entry entry)
{
	char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (code == MAP_FAILED)
		_exit(1);
	close(fd);
	be_subject_at(code + entry);
}

void exec_subject(const char *program)
{
	execl(program, "subject", NULL);
	_exit(1);
}

static void __attribute__((__constructor__)) become_subject(int argc, char **argv)
{
	if (!strcmp(argv[0], "subject")) {
		/*
		 * Become dumpable again, so that only the exec itself can have detached the
		 * suppliers.
		 */
		prctl(PR_SET_DUMPABLE, 1);
		be_subject(open(CODE, O_RDONLY), ENTRY_PLAIN);
	}
}

int advance(pid_t child)
{
	int status;

	kill(child, SIGCONT);
	return waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) ? 0 : -ECHILD;
}

pid_t new_subject(uid_t uid, const char *path, enum entry entry)
{
	pid_t child = fork_as(uid);

	if (!child)
		be_subject(open(path, O_RDONLY), entry);
	return child < 0 || advance(child) ? -1 : child;
}

int start_subject(struct recorder *rec, pid_t subject, const char *event)
{
	return recorder_open_tracepoint(rec, event, subject, -1) ?: result(kill(subject, SIGCONT));
}

enum outcome finish_subject(struct recorder *rec, pid_t subject)
{
	static struct stack stack;
	__u64 expected[EXPECTED_SIZE];
	int err;

	err = wait_status(subject) == -1 || recorder_next_stack(rec, &stack) ||
	      pread(EXPECTED_FD, expected, sizeof(expected), 0) != sizeof(expected);
	recorder_close(rec);
	if (!err && stack.nr <= 2 && stack_end(&stack) != UNWIND_USER_END_OUTERMOST)
		return CUT_SHORT;

	/* One or two frames are in the file, and the next is call_code()'s. */
	for (int i = 2; !err && i <= 3; i++) {
		if (stack.nr >= i + EXPECTED_SIZE &&
		    !memcmp(stack.ips + i, expected, sizeof(expected)))
			return WHOLE;
	}
	print_stack("the subject's", &stack);
	return WRONG;
}

enum outcome run_subject(pid_t subject)
{
	static struct recorder rec;

	if (subject < 0 || start_subject(&rec, subject, "syscalls/sys_enter_getppid"))
		return WRONG;
	return finish_subject(&rec, subject);
}

bool falls_into_d_state(pid_t pid)
{
	char path[32], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	/* Require the state twice in a row, since the task may also wait briefly for a page. */
	for (int i = 0, times = 0; i < 200; i++) {
		file = fopen(path, "r");
		if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
			state = 'X';
		if (file)
			fclose(file);
		times = state == 'D' ? times + 1 : 0;
		if (times == 2 || state == 'X' || state == 'Z')
			break;
		usleep(50000);
	}
	return state == 'D';
}
