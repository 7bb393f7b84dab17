// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: subject SEED
 *
 * Until the file "stop" exists, its threads fork, exec, exit, load libraries, take signals
 * and spoil their own tables.  Each compares its own samples with backtrace().  For other
 * tracers, all this happens on top of a ladder of calls whose order judge.py knows.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "registered/registered.h"

#define PROCESSES	3
#define COUNTS_FD	100
#define MAX_RUNGS	300

enum verdict { WHOLE, SHORT, WRONG, NR_VERDICTS };

struct action {
	const char	*name;
	void		(*run)(void);
};

struct thread {
	struct recorder	rec;
	struct stack	stack;
	struct expected_stack	expected;
	struct jit	jit;
	unsigned int	seed;
	bool		done;
};

static __thread struct thread *self;
/* For each action, in every process */
static unsigned long (*counts)[NR_VERDICTS];
static __thread unsigned int action;
static void *libc_base;

/* The kernel writes it, and tracers can watch for that. */
unsigned int watched;

static unsigned int dice(unsigned int sides)
{
	return rand_r(&self->seed) % sides;
}

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "subject: %s: %m\n", what);
	__atomic_add_fetch(&counts[action][WRONG], 1, __ATOMIC_RELAXED);
	_exit(1);
}

/* The first @known frames of the expected stack can be had without a guess. */
static void judge(int known)
{
	const struct stack *stack = &self->stack;
	enum verdict verdict = WHOLE;
	int i;

	errno = -recorder_next_stack(&self->rec, &self->stack);
	require(!errno, "a sample has no stack");
	for (i = 0; i < (stack_guessed(stack) ? known : self->expected.nr) && i < stack->nr; i++) {
		if (stack->ips[i] != (unsigned long)self->expected.ips[i])
			verdict = WRONG;
	}
	if (i < self->expected.nr && stack->status == UNWIND_USER_END_OUTERMOST)
		verdict = WRONG;
	else if (i < known && verdict == WHOLE)
		verdict = SHORT;
	if (verdict == WRONG) {
		is_whole(stack, &self->expected);
		print_stack("a wrong stack", stack);
	}
	__atomic_add_fetch(&counts[action][verdict], 1, __ATOMIC_RELAXED);
}

static bool is_in_libc(void *ip)
{
	struct dl_find_object object;

	return !_dl_find_object(ip, &object) && object.dlfo_map_start == libc_base;
}

/* The C library has a table only while some perf supplies one. */
static __frame void check(void)
{
	struct expected_stack *expected = &self->expected;
	int known = 1;

	expected->nr = backtrace(expected->ips, EXPECTED_ROOM);
	expected->ips[0] = (void *)trigger();
	while (known < expected->nr && !is_in_libc(expected->ips[known - 1]))
		known++;
	judge(known);
}

#define RUNG(n, next)							\
static __frame void rung##next(unsigned int left, void (*top)(void));	\
static __frame void rung##n(unsigned int left, void (*top)(void))	\
{									\
	char pad[16 + 80 * (n)];					\
									\
	if (left)							\
		rung##next(left - 1, top);				\
	else								\
		top();							\
	asm volatile("" : : "r" (pad) : "memory");			\
}

RUNG(0, 1)
RUNG(1, 2)
RUNG(2, 3)
RUNG(3, 4)
RUNG(4, 0)

static __frame void climb(unsigned int rungs, void (*top)(void))
{
	rung0(rungs, top);
	no_tail_call();
}

static void spin(void)
{
	for (int i = 0; i < 100000; i++)
		asm volatile("");
}

static void enter_kernel(void)
{
	const struct timespec nap = { .tv_nsec = 1000 * dice(20000) };
	void *pc;

	spin();
	syscall_at(&pc, SYS_getcpu, (long)&watched, 0, 0, 0);
	syscall_at(&pc, SYS_nanosleep, (long)&nap, 0, 0, 0);
	check();
}

static void on_signal(int signal)
{
	climb(7, signal == SIGTRAP ? check : spin);
}

static void take_signal(void)
{
	trap();
}

static void start_thread(unsigned int seed)
{
	self = calloc(1, sizeof(*self));
	require(self, "calloc");
	self->seed = seed;
	while ((errno = -recorder_open_trigger(&self->rec, 0)))
		require(errno == ENOMEM, "perf_event_open");
}

static void *short_thread(void *seed)
{
	start_thread((long)seed);
	climb(dice(MAX_RUNGS), check);
	recorder_close(&self->rec);
	free(self);
	return NULL;
}

static void make_thread(void)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, short_thread, (void *)(long)dice(RAND_MAX)) &&
		!pthread_join(thread, NULL), "a thread");
	check();
}

static void exec_self(void)
{
	char seed[16], index[16];

	snprintf(seed, sizeof(seed), "%u", dice(RAND_MAX));
	snprintf(index, sizeof(index), "%u", action);
	execl("/proc/self/exe", "subject", seed, index, NULL);
	require(false, "exec");
}

static void in_child(void (*last)(void))
{
	unsigned int seed = dice(RAND_MAX);
	pid_t child;
	int status;

	while ((child = fork()) < 0)
		require(errno == ENOMEM, "fork");
	if (!child) {
		start_thread(seed);
		check();
		last();
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && (!status || status == SIGKILL), "a child");
}

static void get_killed(void)
{
	void *pc;

	syscall_at(&pc, SYS_kill, getpid(), SIGKILL, 0, 0);
}

static void fork_and_end(void)
{
	in_child(dice(2) ? spin : get_killed);
}

static void fork_and_exec(void)
{
	in_child(exec_self);
}

static void check_in_library(void *unused)
{
	check();
}

/* The two differ in their frames' size only, and often get the same address. */
static void load_library(void)
{
	void *library = dlopen(dice(2) ? "tables_lib-small.so" : "tables_lib-large.so", RTLD_NOW);
	void (*call)(void (*callback)(void *));

	require(library, "dlopen");
	call = dlsym(library, "tables_call");
	call(check_in_library);
	dlclose(library);
}

static void start_jit(struct jit *jit)
{
	require(!jit_init(jit), "mmap");
	while ((errno = -jit_add(jit)))
		require(errno == ENOMEM, "PR_ADD_SFRAME");
}

static void end_jit(struct jit *jit)
{
	if (dice(2))
		remove_table(jit->table);
	munmap(jit->text, JIT_TEXT_SIZE + 4 * PAGE);
}

static void generate_code(void)
{
	struct jit *jit = &self->jit;

	start_jit(jit);
	if (dice(2))
		mprotect(jit_table_pages(jit), 2 * PAGE, PROT_READ);
	for (int i = 0; i < 4; i++) {
		if (dice(2))
			madvise(jit_table_pages(jit), 2 * PAGE, MADV_PAGEOUT);
		jit_call(jit_func(jit, dice(JIT_FUNCS)), &self->expected);
		judge(self->expected.nr);
	}
	end_jit(jit);
}

static void *spoil(void *victim)
{
	struct jit *jit;

	self = victim;
	jit = &self->jit;
	while (!__atomic_load_n(&self->done, __ATOMIC_RELAXED)) {
		jit->table[dice(jit->table_size)] = dice(256);
		if (!dice(4)) {
			/* Unmapping would let another thread's memory take the place. */
			mmap(jit_table_pages(jit), 2 * PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
			jit_write_table(jit, &(struct sf_format) { .version = 2 + dice(2) });
			jit_add(jit);
		}
		usleep(dice(2000));
	}
	return NULL;
}

/* A table that lies has any caller, so only the pc is known. */
static void spoil_table(void)
{
	pthread_t vandal;

	start_jit(&self->jit);
	self->done = false;
	require(!pthread_create(&vandal, NULL, spoil, self), "a thread");
	for (int i = 0; i < 20; i++) {
		jit_call(jit_func(&self->jit, i % JIT_FUNCS), &self->expected);
		self->expected.nr = 1;
		judge(1);
		usleep(500);
	}
	__atomic_store_n(&self->done, true, __ATOMIC_RELAXED);
	pthread_join(vandal, NULL);
	end_jit(&self->jit);
}

static const struct action actions[] = {
	{ "call", enter_kernel }, { "signal", take_signal }, { "thread", make_thread },
	{ "fork", fork_and_end }, { "exec", fork_and_exec }, { "dlopen", load_library },
	{ "jit", generate_code }, { "spoil", spoil_table },
};

#define NR_ACTIONS	(sizeof(actions) / sizeof(*actions))

static bool goes_on(void)
{
	return access("stop", F_OK);
}

static void *work(void *seed)
{
	start_thread((long)seed);
	for (int i = 20 + dice(60); i && goes_on(); i--) {
		action = dice(2) ? 0 : dice(NR_ACTIONS);
		climb(dice(dice(8) ? 20 : MAX_RUNGS), actions[action].run);
	}
	/* The other thread is in the middle of something. */
	_exit(0);
}

static void start_process(void)
{
	const struct itimerval often = { { 0, 50000 }, { 0, 50000 } };
	long seed = rand();
	pthread_t thread;
	pid_t child = fork();

	require(child >= 0, "fork");
	if (child)
		return;
	setitimer(ITIMER_REAL, &often, NULL);
	require(!pthread_create(&thread, NULL, work, (void *)seed + 1), "a thread");
	work((void *)seed);
}

static void take_nap(void)
{
	const struct timespec nap = { .tv_nsec = 200000000 };
	void *pc;

	syscall_at(&pc, SYS_nanosleep, (long)&nap, 0, 0, 0);
}

/* The others are seldom asleep for long enough that another task can walk their stacks. */
static void start_sleeper(void)
{
	pid_t child = fork();

	require(child >= 0, "fork");
	if (child)
		return;
	while (goes_on())
		climb(rand() % MAX_RUNGS, take_nap);
	_exit(0);
}

int main(int argc, char **argv)
{
	size_t size = NR_ACTIONS * sizeof(*counts);
	struct dl_find_object libc;
	int status;

	if (argc == 2 && (dup2(memfd_create("counts", 0), COUNTS_FD) < 0 ||
			  ftruncate(COUNTS_FD, size)))
		return 1;
	counts = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, COUNTS_FD, 0);
	if (argc < 2 || counts == MAP_FAILED || _dl_find_object(dlsym(RTLD_NEXT, "fork"), &libc))
		return 1;
	libc_base = libc.dlfo_map_start;
	if (argc == 3) {
		action = atoi(argv[2]);
		short_thread((void *)atol(argv[1]));
		return 0;
	}

	srand(atoi(argv[1]));
	signal(SIGTRAP, on_signal);
	signal(SIGALRM, on_signal);
	start_sleeper();
	for (int i = 0; i < PROCESSES; i++)
		start_process();
	while (wait(&status) > 0) {
		if (status) {
			fprintf(stderr, "subject: a process ended with status %#x\n", status);
			counts[0][WRONG]++;
		}
		if (goes_on())
			start_process();
	}
	for (int i = 0; i < NR_ACTIONS; i++)
		printf("%s %lu %lu %lu\n", actions[i].name, counts[i][WHOLE], counts[i][SHORT],
		       counts[i][WRONG]);
	return 0;
}
