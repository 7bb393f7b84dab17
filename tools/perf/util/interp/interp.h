/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frames of interpreters, such as Python's.  This header is their whole interface to the rest
 * of perf.  The files, in the order in which they do their work:
 *
 *   layout.c     tells the kernel where an interpreter keeps its frames
 *   queue.c      reads the strings of functions from the kernel, and makes a record of each
 *   functions.c  keeps those records, and turns a frame into an address
 *   stack.c      puts such addresses in their places in a native callchain
 *   symbols.c    gives each such address a symbol and a source line
 *
 * What is particular to a language is in LANGUAGE-layout.c and LANGUAGE-function.c.
 *
 * Each interpreter frame gets a made-up address that encodes its function and its line.  So such a
 * frame can go wherever perf passes callchains around.
 */
#ifndef __PERF_INTERP_H
#define __PERF_INTERP_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>

struct dso;
struct evlist;
struct ip_callchain;
struct map;
struct perf_record_callchain_deferred;
struct thread;
struct unwind_interp_stack;
union perf_event;

/* Cleared by --no-interpreter-frames, and set by --hide-interpreter */
extern bool interp__enabled;
extern bool interp__hide;

#define OPT_INTERPRETER_FRAMES						\
	OPT_BOOLEAN(0, "interpreter-frames", &interp__enabled,		\
		    "have Python and PHP functions in user stacks (default)")

#define OPT_INTERPRETER							\
	OPT_INTERPRETER_FRAMES,						\
	OPT_BOOLEAN(0, "hide-interpreter", &interp__hide,		\
		    "leave the interpreter's own code out of stacks that have such functions")

/*
 * Made-up addresses have 0xe in their top four bits, where no architecture has code. 0xc would not
 * do, because PowerPC and MIPS use it.
 */
#define INTERP_ADDRESS_BASE	(0xeULL << 60)

static inline bool interp__is_address(u64 ip)
{
	return ip >> 60 == INTERP_ADDRESS_BASE >> 60;
}

/* layout.c */
void interp__give_layout(int fd, u32 claim, const char *path);

/* queue.c */
typedef int (*interp_queue__write_t)(void *data, void *record, size_t size);

void interp_queue__open(int supplier);
void interp_queue__close(void);
int interp_queue__fd(void);
void interp_queue__attach(struct evlist *evlist);
void interp_queue__expect_rotation(void);
int interp_queue__read(struct evlist *evlist, interp_queue__write_t write, void *data);
int interp_queue__rotate(interp_queue__write_t write, void *data);
int interp_queue__load(void);

/* functions.c */
bool perf_event__is_interp_function(const union perf_event *event);
int interp_function__add(const union perf_event *event);

/* stack.c */
/*
 * The most frames in a merged callchain: as many native frames as an event can hold, plus
 * UNWIND_INTERP_MAX_FRAMES.
 */
#define INTERP_MAX_MERGED	(8192 + 4000)

bool interp_stack__fits(const struct unwind_interp_stack *stack, size_t size);
size_t interp_stack__merge(const struct unwind_interp_stack *stack, u64 depth, const u64 *native,
			   size_t nr_native, u64 *out, u16 *status);
u64 callchain__callee(const struct ip_callchain *chain, u64 i);
bool interp__is_stub(struct thread *thread, u64 ip, u64 callee);

/* symbols.c */
bool interp__is_python(u64 ip);
struct map *interp__map(u64 ip);
bool dso__is_interp(const struct dso *dso);
char *interp__source(u64 addr, unsigned int *line);
char *interp__srcline(u64 addr);
size_t interp__make_ksymbol(u64 ip, union perf_event *out);
int interp__read_ksymbol(const union perf_event *event);

#endif /* __PERF_INTERP_H */
