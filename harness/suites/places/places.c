// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: places HOW [FILE OFFSET]
 *
 * Calls getppid() ten times, through code or a stack that is in an unusual place.  With WAIT
 * in its environment, it first prints a line and waits for SIGUSR1.  For x86-64.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define __frame		__attribute__((__noipa__))
#define PAGE		4096UL
#define STACK_SIZE	(64 * PAGE)
#define ANONYMOUS	(MAP_PRIVATE | MAP_ANONYMOUS)

typedef void (*through_t)(void (*callback)(void), void *stack);

void in_library(void (*callback)(void), void *unused);
void on_stack(void (*callback)(void), void *stack);
void on_fiber(void (*callback)(void), void *stack);

/*
 * Both call on another stack, at whose top is the way back: the old stack pointer, or a
 * pointer to a structure that has it at offset 8.
 */
asm(".text\n"
	".type on_stack, @function\n"
	"on_stack: .cfi_startproc\n"
	"	mov %rsp, -16(%rsi)\n"
	"	lea -16(%rsi), %rsp\n"
	"	.cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n"
	"	call *%rdi\n"
	"	pop %rsp\n"
	"	.cfi_def_cfa rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size on_stack, . - on_stack\n"
	".type on_fiber, @function\n"
	"on_fiber: .cfi_startproc\n"
	"	lea -16(%rsi), %rax\n"
	"	mov %rsp, 8(%rax)\n"
	"	mov %rax, -32(%rsi)\n"
	"	lea -32(%rsi), %rsp\n"
	"	.cfi_escape 0x0f, 8, 0x77, 0, 0x06, 0x23, 8, 0x06, 0x23, 8\n"
	"	call *%rdi\n"
	"	mov 24(%rsp), %rsp\n"
	"	.cfi_def_cfa rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size on_fiber, . - on_fiber\n");

static __frame void leaf(void)
{
	for (int i = 0; i < 10; i++)
		getppid();
}

static __frame void outer(through_t through, void *stack)
{
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	if (getenv("WAIT")) {
		dprintf(STDOUT_FILENO, "ready\n");
		while (sigwaitinfo(&go, NULL) < 0)
			;
	}
	through(leaf, stack);
	asm volatile("");
}

struct text {
	const char	*file;
	char		*start;
	size_t		size;
};

static int find_text(struct dl_phdr_info *info, size_t size, void *data)
{
	struct text *text = data;

	for (int i = 0; strstr(info->dlpi_name, text->file) && i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
			text->start = (char *)info->dlpi_addr + segment->p_vaddr;
			text->size = (segment->p_memsz + PAGE - 1) & -PAGE;
		}
	}
	return !!text->start;
}

/* With "", @file is the program, which may move itself only in one step. */
static void move_text(const char *file, const char *how)
{
	struct text text = { file };
	int fd = memfd_create("text", 0);
	char *copy;

	dl_iterate_phdr(find_text, &text);
	copy = mmap(NULL, text.size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	memcpy(copy, text.start, text.size);
	/* In _init, which has run */
	*copy ^= !strcmp(how, "changed");

	if (!strcmp(how, "mremap")) {
		mprotect(copy, text.size, PROT_READ | PROT_EXEC);
		mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start);
	} else if (!strcmp(how, "memfd") && write(fd, copy, text.size) > 0) {
		mmap(text.start, text.size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0);
	} else {
		mmap(text.start, text.size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
		memcpy(text.start, copy, text.size);
		mprotect(text.start, text.size, PROT_READ | PROT_EXEC);
	}
}

/* The offsets of its text are its addresses. */
static through_t map_member(const char *archive, off_t offset)
{
	Elf64_Ehdr *header = mmap(NULL, 2 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
				  open(archive, O_RDONLY), offset);

	return (void *)header + header->e_entry;
}

/* It keeps a frame pointer, and has no table.  Unless it @returns, its code proves no rule. */
static through_t generate(int returns)
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; pop %rcx; jmp *%rcx */
	char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\x59\xff\xe1";

	if (returns)
		code[7] = '\xc3';
	return memcpy(mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, ANONYMOUS, -1, 0), code,
		      sizeof(code));
}

/* Runs on the low stack, and goes back up to the main one for the samples. */
static char *high_stack;

static __frame void go_up(void)
{
	on_stack(leaf, high_stack);
	asm volatile("");
}

static __frame void down_and_up(void (*callback)(void), void *stack)
{
	on_stack(go_up, stack);
	asm volatile("");
}

int main(int argc, char **argv)
{
	static char low[STACK_SIZE] __attribute__((__aligned__(16)));
	char high[STACK_SIZE] __attribute__((__aligned__(16)));
	through_t through = in_library;
	const char *how = argv[1];

	high_stack = high + STACK_SIZE;
	if (!strcmp(how, "archive"))
		through = map_member(argv[2], atol(argv[3]));
	else if (!strcmp(how, "generated") || !strcmp(how, "inferred"))
		through = generate(!strcmp(how, "inferred"));
	else if (!strcmp(how, "stacks"))
		through = down_and_up;
	else if (!strcmp(how, "fiber"))
		through = on_fiber;
	else if (!strcmp(how, "program"))
		move_text("", "mremap");
	else
		move_text("libplaces.so", how);

	if (!strcmp(how, "forked") && fork())
		return wait(NULL) < 0;
	outer(through, through == on_fiber ? high_stack : low + STACK_SIZE);
	return 0;
}
