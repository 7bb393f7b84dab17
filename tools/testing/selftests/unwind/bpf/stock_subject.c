// SPDX-License-Identifier: GPL-2.0
/*
 * The C program that stock_test.c traces; that file describes how the two talk.  The expected
 * frames come from libgcc's unwinder.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../session.h"
#include "stock_subject.h"

#define PAGE		4096UL
#define MAX_STEPS	16
#define STACK_SIZE	(64UL << 10)
#define NR_STACKS	64
/* Limits the signal frames to what one stack has room for. */
#define MAX_SIGNALS	6

#ifndef SS_AUTODISARM
#define SS_AUTODISARM	(1U << 31)
#endif

static struct library {
	const char	*name;
	void		*handle;
	step_t		step;
} libraries[] = { { "stock-table.so" }, { "stock-plain.so" } };

static char stacks[NR_STACKS][STACK_SIZE] __attribute__((__aligned__(PAGE)));
static int last_stack, steps_left, signals_left;
static bool in_use[NR_STACKS];
static atomic_bool changing;
static const char *kinds;
static pthread_t changer;
static char *page;

char next_kind(void)
{
	char kind = kinds[random() % strlen(kinds)];

	if (strchr("sox", kind) && signals_left-- <= 0)
		kind = 'd';
	return steps_left-- ? kind : toupper(kind);
}

step_t any_library(void)
{
	return libraries[random() % 2].step;
}

char *any_stack(bool near)
{
	int index = last_stack + (random() % 2 ? 1 : -1);

	if (!near)
		index = -1;
	while (index < 0 || index >= NR_STACKS || in_use[index])
		index = random() % NR_STACKS;
	in_use[index] = true;
	last_stack = index;
	return stacks[index] + STACK_SIZE;
}

void handle_trap(step_t step, bool on_other_stack)
{
	struct sigaction action = {
		.sa_sigaction = (void *)step,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};
	stack_t stack = { .ss_flags = SS_DISABLE };

	if (on_other_stack) {
		stack.ss_sp = any_stack(random() % 2) - STACK_SIZE;
		stack.ss_size = STACK_SIZE;
		stack.ss_flags = SS_AUTODISARM;
	}
	if (sigaltstack(&stack, NULL) || sigaction(SIGTRAP, &action, NULL))
		err(1, "handle_trap");
}

/*
 * A thread that competes with walks for the VMA locks.  It keeps changing the protection of a
 * page of code, which splits and merges VMAs, and calling fork(), which locks every VMA.
 */
static void *change_mappings(void *unused)
{
	if (allowed_cpu(1) >= 0)
		move_to_cpu(allowed_cpu(1));
	for (int i = 0; changing; i++) {
		void *code = (void *)((long)libraries[i % 2].step & -PAGE);
		pid_t child;

		if (mprotect(code, PAGE, PROT_READ | PROT_EXEC | (i & 2 ? 0 : PROT_WRITE)))
			err(1, "mprotect");
		child = fork();
		if (!child)
			_exit(0);
		wait_status(child);
	}
	return NULL;
}

char *report(void **ips, long nr)
{
	char change;

	madvise(page, PAGE, MADV_DONTNEED);
	if (write(1, &nr, sizeof(nr)) < 0 || write(1, ips, nr * sizeof(*ips)) < 0)
		err(1, "write");
	if (read(0, &change, 1) != 1)
		exit(0);

	changing = change;
	if (change) {
		if (pthread_create(&changer, NULL, change_mappings, NULL))
			errx(1, "pthread_create");
		usleep(2000);
	}
	return page;
}

/* Turns readahead off, or one fault would bring back all that was evicted. */
static int stop_readahead(struct dl_phdr_info *info, size_t size, void *unused)
{
	for (int i = 0; strstr(info->dlpi_name, "/stock-") && i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		unsigned long start = info->dlpi_addr + segment->p_vaddr, skew = start % PAGE;

		if (segment->p_type == PT_LOAD)
			madvise((void *)start - skew, skew + segment->p_memsz, MADV_RANDOM);
	}
	return 0;
}

/* Reloads both libraries in a random order, so that either may land where the other was. */
static void load_libraries(void)
{
	int first = random() % 2;

	for (int i = 0; i < 2; i++) {
		if (libraries[i].handle)
			dlclose(libraries[i].handle);
	}
	for (int i = 0; i < 2; i++) {
		struct library *library = &libraries[i ^ first];

		library->handle = dlopen(beside_program(library->name), RTLD_NOW);
		if (!library->handle)
			errx(1, "%s", dlerror());
		library->step = dlsym(library->handle, "take_step");
	}
	dl_iterate_phdr(stop_readahead, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "this is for stock_test to run");
	srandom(atoi(argv[1]));
	kinds = argv[2];
	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (write(1, &page, sizeof(page)) < 0)
		err(1, "write");

	for (int round = 0;; round++) {
		if (!round || !(random() % 4))
			load_libraries();
		memset(in_use, 0, sizeof(in_use));
		steps_left = random() % MAX_STEPS;
		signals_left = MAX_SIGNALS;
		any_library()();
		if (atomic_exchange(&changing, false))
			pthread_join(changer, NULL);
	}
}
