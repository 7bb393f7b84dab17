// SPDX-License-Identifier: GPL-2.0
/*
 * A library to preload.  Times the unwinder that $BENCH_UNWINDER names, at each
 * bench_sample() or else at every $BENCH_EVERY-th malloc(), for at most $BENCH_STACKS
 * stacks if that is not 0.  At exit it prints the nanoseconds, the stacks, their frames, and a
 * sum by which to compare those.
 */
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <err.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../programs/clock.h"
#include "peers.h"

void *__libc_malloc(size_t size);
void bench_sample(void);

static void *frames[MAX_FRAMES];
static long spent, nr_stacks, nr_frames, sum, every, max_stacks;
static bool busy;

static int (*unw_backtrace)(void **ips, int size);
static Dwfl *dwfl;
static Dwarf_Word dwfl_regs[17];

static int walk_nothing(void **ips)
{
	return 0;
}

static int walk_fp(void **ips)
{
	void **frame = __builtin_frame_address(0), **callee = NULL;
	int nr = 0;

	/* The C library has none, and leaves a small number in their place. */
	for (; frame > callee && nr < MAX_FRAMES; callee = frame, frame = *frame)
		ips[nr++] = frame[1];
	return nr;
}

static int walk_libunwind(void **ips)
{
	return unw_backtrace(ips, MAX_FRAMES);
}

static int walk_glibc(void **ips)
{
	return backtrace(ips, MAX_FRAMES);
}

static pid_t next_thread(Dwfl *dwfl, void *arg, void **thread)
{
	return *thread ? 0 : (*thread = dwfl, getpid());
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word, void *arg)
{
	*word = *(Dwarf_Word *)addr;
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *arg)
{
	return dwfl_thread_state_registers(thread, 0, 17, dwfl_regs);
}

static int take_frame(Dwfl_Frame *frame, void *arg)
{
	void ***next = arg;

	return *next == frames + MAX_FRAMES || !dwfl_frame_pc(frame, (Dwarf_Addr *)(*next)++, NULL);
}

static int walk_libdw(void **ips)
{
	void **next = ips;

	asm volatile("mov %%rbp, %0; mov %%rsp, %1; lea (%%rip), %2"
		     : "=r" (dwfl_regs[6]), "=r" (dwfl_regs[7]), "=r" (dwfl_regs[16]));
	dwfl_getthread_frames(dwfl, getpid(), take_frame, &next);
	return next - ips;
}

static void prepare_libdw(void)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = dwfl_build_id_find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };

	dwfl = dwfl_begin(&files);
	if (dwfl_linux_proc_report(dwfl, getpid()) || dwfl_report_end(dwfl, NULL, NULL) ||
	    !dwfl_attach_state(dwfl, NULL, getpid(), &threads, NULL))
		errx(1, "libdw: %s", dwfl_errmsg(-1));
}

/* Not linked to, since it would replace glibc's backtrace(). */
static void prepare_libunwind(void)
{
	unw_backtrace = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace");
	if (!unw_backtrace)
		errx(1, "no libunwind");
}

static void prepare_nothing(void)
{
}

static const struct unwinder {
	const char	*name;
	void		(*prepare)(void);
	int		(*walk)(void **ips);
} unwinders[] = {
	{ "nothing",	prepare_nothing,	walk_nothing },
	{ "ours",	ours_prepare,		ours_walk },
	{ "fp",		prepare_nothing,	walk_fp },
	{ "libunwind",	prepare_libunwind,	walk_libunwind },
	{ "glibc",	prepare_nothing,	walk_glibc },
	{ "libdw",	prepare_libdw,		walk_libdw },
}, *unwinder;

/* The linker marks the bounds of this library. */
extern char __ehdr_start[], __etext[];

void bench_sample(void)
{
	long start;
	int nr;

	if (max_stacks && nr_stacks == max_stacks)
		return;
	busy = true;
	if (!unwinder) {
		for (unwinder = unwinders; strcmp(unwinder->name, getenv("BENCH_UNWINDER"));)
			unwinder++;
		unwinder->prepare();
	}

	start = now();
	nr = unwinder->walk(frames);
	spent += now() - start;

	nr_stacks++;
	while (nr--) {
		if (frames[nr] >= (void *)__ehdr_start && frames[nr] < (void *)__etext)
			continue;
		nr_frames++;
		sum += (long)frames[nr] % 4096;
	}
	busy = false;
}

void *malloc(size_t size)
{
	static long calls;

	if (every && !busy && ++calls % every == 0)
		bench_sample();
	return __libc_malloc(size);
}

static void __attribute__((__constructor__)) begin(void)
{
	every = atol(getenv("BENCH_EVERY") ?: "0");
	max_stacks = atol(getenv("BENCH_STACKS") ?: "0");
}

static void __attribute__((__destructor__)) end(void)
{
	every = 0;
	dprintf(STDOUT_FILENO, "walked %ld %ld %ld %ld\n", spent, nr_stacks, nr_frames, sum);
}
