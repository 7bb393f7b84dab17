/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the tests of side tables.  A "subject" is a child process that maps a file
 * of code and has one sample taken in it.  That code leaves nothing to guess from,
 * so the stack goes on only if a side table is used.
 *
 * Unless it says otherwise, a function returns 0 or a negative errno.
 */
#ifndef SELFTESTS_UNWIND_SIDE_H
#define SELFTESTS_UNWIND_SIDE_H

#include <linux/unwind_side.h>

#include "../code.h"
#include "../session.h"

#define CODE		SCRATCH "/code"
#define CODE_SIZE	256

/* What a subject's sample shows. */
enum outcome { WHOLE = 1, CUT_SHORT, WRONG };

/* Where the functions are in a file of code. */
enum entry { ENTRY_PLAIN = 0, ENTRY_FRAME_IN_RBX = 64, ENTRY_EXIT = 128, ENTRY_EXEC = 192 };

/* Mounts SCRATCH in a new namespace, and writes CODE. */
int side_setup(void);
int write_code(int fd);
int create_code(const char *path, mode_t mode);

/* Creates a supplier, and returns its descriptor or a negative errno. */
int supplier_new(unsigned long flags);
int supplier_ioctl(int supplier, unsigned long request, unsigned long arg);
/* Opens and claims @path, and leaves it open.  On failure, the claim's fd is a negative errno. */
struct unwind_side_claim claim(int supplier, const char *path);
/* Waits for a request for up to ten seconds. */
int next_request(int supplier, struct unwind_side_claim *request);
int next_request_now(int supplier, struct unwind_side_claim *request);
bool has_request(int supplier);
int let_wait(int supplier, unsigned int timeout_ms, unsigned int flags);
struct unwind_side_status status_of(int supplier);

/* An answer with the tables for side_code, followed by @padding bytes, in static memory. */
struct unwind_side_answer answer_for(struct unwind_side_claim file, size_t padding);
/* These two answer for @file, with side_code's tables or with none, and close its descriptor. */
int give_table(int supplier, struct unwind_side_claim file);
int give_none(int supplier, struct unwind_side_claim file);
/* Claims @path, and gives it its table. */
int supply(int supplier, const char *path);

/* Takes on the IDs and rights of user @uid for a while.  With 0, becomes root again. */
int act_as(uid_t uid);

/* Like fork_stopped(), but the child belongs to @uid for good. */
pid_t fork_as(uid_t uid);
/* In a child: maps the code, stops, and runs it when it is continued. */
void __attribute__((__noreturn__)) be_subject(int fd, enum entry entry);
/* In a child: like be_subject(), for code that is mapped already. */
void __attribute__((__noreturn__)) be_subject_at(const void *function);
/* In a child: like be_subject(), after an exec of @program, which is a copy of the test. */
void __attribute__((__noreturn__)) exec_subject(const char *program);
/* Continues a child from fork_as(), and returns once it has stopped again. */
int advance(pid_t child);
/* Starts a subject that belongs to @uid, and returns once it has mapped @path and stopped. */
pid_t new_subject(uid_t uid, const char *path, enum entry entry);

/* Lets a stopped subject run, with @event recorded. */
int start_subject(struct recorder *rec, pid_t subject, const char *event);
/* Reaps the subject, and judges its stack. */
enum outcome finish_subject(struct recorder *rec, pid_t subject);
/* Calls start_subject() for the event of trigger(), and then finish_subject(). */
enum outcome run_subject(pid_t subject);
/* Returns once the task is in an uninterruptible sleep; false if that takes ten seconds. */
bool falls_into_d_state(pid_t pid);

#endif /* SELFTESTS_UNWIND_SIDE_H */
