// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: kinds MILLISECONDS KIND...
 *
 * Spends that long in each kind of frame that breaks profilers' stacks.  With 0 it goes
 * through each once, for a single-stepper.  judge.py knows the callers of every function
 * here.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define __frame		__attribute__((__noipa__))
#define __cold		__attribute__((__cold__))
#define __noreturn	__attribute__((__noreturn__))
#define __aligned(n)	__attribute__((__aligned__(n)))
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define STACK_SIZE	(256 * 1024)

/* A caller does this after a call, which then cannot become a jump. */
#define use(pointer)	({ asm volatile("" : : "r" (pointer) : "memory"); })

static long rounds = 20000;
static int depth = 2000;

static __frame void spin(void)
{
	for (long i = 0; i < rounds; i++)
		use(i);
}

static __frame void recurse(int left)
{
	if (left > 1)
		recurse(left - 1);
	else
		spin();
	use(left);
}

static __frame void kind_deep(void)
{
	recurse(depth);
	use(0);
}

static __frame void kind_large(void)
{
	char array[128 * 1024];

	use(array);
	spin();
	use(array);
}

/* The signal comes at the first instruction, so the byte before has another rule. */
void trap_at_entry(void);
void overwrite_fp(void (*callee)(void), const void *junk);

static __frame void inner_handler(int sig)
{
	spin();
	use(0);
}

static __frame void handler(int sig, siginfo_t *info, void *context)
{
	spin();
	raise(SIGUSR1);
	/* Past the trap.  On s390x it is already. */
#if defined(__x86_64__)
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
#elif defined(__aarch64__)
	((ucontext_t *)context)->uc_mcontext.pc += 4;
#endif
}

static __frame void take_signals(void *stack)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaltstack(&(stack_t) { stack, stack ? 0 : SS_DISABLE, STACK_SIZE }, NULL);
	sigaction(SIGILL, &action, NULL);
	signal(SIGUSR1, inner_handler);
	trap_at_entry();
	sigaltstack(&(stack_t) { .ss_flags = SS_DISABLE }, NULL);
}

static __frame void kind_signal(void)
{
	take_signals(NULL);
	use(0);
}

static __frame void kind_stack_above(void)
{
	char stack[STACK_SIZE];

	take_signals(stack);
	use(stack);
}

static __frame void kind_stack_below(void)
{
	static char stack[STACK_SIZE];

	take_signals(stack);
	use(0);
}

static __frame void kind_vdso(void)
{
	/* Not through the PLT, which would take all of the time. */
	int (*volatile get_time)(clockid_t clock, struct timespec *now) = clock_gettime;
	struct timespec now;

	/* The first is a system call.  The others retry for ever if they are single-stepped. */
	get_time(CLOCK_THREAD_CPUTIME_ID, &now);
	for (long i = 0; i < rounds / 100; i++)
		get_time(i % 8 ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC, &now);
}

int library_function(int value);
int library_ifunc(int value);
int library_taken(int value);

/* With LD_BIND_NOT, each call but the last goes through the lazy resolver. */
static __frame void kind_plt(void)
{
	for (long i = 0; i <= rounds / 2000; i++) {
		library_function(i);
		library_ifunc(i);
		/* Taking its address moves its entry to .plt.got. */
		use(library_taken);
		library_taken(i);
	}
	use(0);
}

static __frame void realigned(int size)
{
	char aligned[64] __aligned(128), variable[size];

	use(aligned);
	spin();
	use(variable);
}

static __frame void kind_realigned(void)
{
	realigned(100);
	use(0);
}

static jmp_buf way_back;

static __frame __noreturn void never_returns(void)
{
	spin();
	longjmp(way_back, 1);
}

static __frame void ends_with_call(void)
{
	never_returns();
}

static __frame void kind_last_call(void)
{
	if (!setjmp(way_back))
		ends_with_call();
	use(0);
}

static __frame void jumps_back(void)
{
	/* Under emulation, few samples fall in short code that is called directly. */
	void (*volatile jump)(jmp_buf to, int value) = longjmp;

	jump(way_back, 1);
	use(0);
}

static __frame void kind_longjmp(void)
{
	for (volatile long i = 0; i <= rounds / 10; i++) {
		if (!setjmp(way_back))
			jumps_back();
	}
}

static __frame __cold void unlikely_work(void)
{
	spin();
	use(0);
}

static __frame void has_cold_part(int always)
{
	char array[200];

	use(array);
	if (always) {
		unlikely_work();
		use(array + 1);
		unlikely_work();
	}
	use(array);
}

static __frame void kind_cold(void)
{
	has_cold_part(1);
	use(0);
}

/* A new task is not sampled until it has run for a whole period. */
#define spin_longer()	({ for (long i = 0; i <= rounds / 200; i++) spin(); })

static __frame void kind_vfork(void)
{
	pid_t child = vfork();

	if (!child) {
		spin_longer();
		_exit(0);
	}
	waitpid(child, NULL, 0);
	use(0);
}

static __frame void *thread_main(void *unused)
{
	spin_longer();
	return NULL;
}

static __frame void kind_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		abort();
}

#ifdef __x86_64__
/* rbp is made to point at what looks like a frame, with a function for its caller. */
static __frame void kind_no_cfi(void)
{
	void *junk[] = { junk, kind_deep };

	overwrite_fp(spin, junk);
	use(junk);
}
#endif

#if defined(__GLIBC__) && !defined(NO_CXX)
void throw_and_catch(long times, void (*in_destructor)(void));

static __frame void kind_throw(void)
{
	throw_and_catch(1 + rounds / 10000, spin);
	use(0);
}

static __frame void fiber_main(void)
{
	spin();
	use(0);
}

/* The junk is real return addresses, and the fiber starts with this frame's rbp. */
static __frame void kind_fiber(void)
{
	static void **stack;
	ucontext_t fiber, back;

	if (!stack) {
		stack = malloc(STACK_SIZE);
		for (size_t i = 0; i < STACK_SIZE / sizeof(*stack); i++)
			stack[i] = i % 2 ? __builtin_return_address(0) : stack + i + 2;
	}
	use(__builtin_frame_address(0));
	getcontext(&fiber);
	fiber.uc_stack = (stack_t) { .ss_sp = stack, .ss_size = STACK_SIZE - 1024 };
	fiber.uc_link = &back;
	makecontext(&fiber, fiber_main, 0);
	swapcontext(&back, &fiber);
	use(0);
}
#endif

#ifndef STATIC
static __frame void *run_plugin(const char *name)
{
	void *plugin = dlopen(name, RTLD_NOW);
	void (*run)(void (*callee)(void)) = plugin ? dlsym(plugin, "plugin_run") : NULL;

	if (!run)
		abort();
	for (long i = 0; i <= rounds / 100; i++)
		run(spin);
	dlclose(plugin);
	return run;
}

/* The two have one size, and frames of different sizes. */
static __frame void kind_reuse(void)
{
	void *first = run_plugin("plugin-small.so"), *second = run_plugin("plugin-big.so");

#ifdef __GLIBC__
	if (first != second)
		abort();
#endif
	use(first == second);
}
#endif

#define KIND(name)	{ #name, kind_##name }

static const struct kind {
	const char	*name;
	void		(*run)(void);
} kinds[] = {
	KIND(deep), KIND(large), KIND(signal), KIND(stack_above), KIND(stack_below), KIND(vdso),
	KIND(plt), KIND(realigned), KIND(last_call), KIND(longjmp), KIND(cold), KIND(vfork),
	KIND(thread),
#ifdef __x86_64__
	KIND(no_cfi),
#endif
#if defined(__GLIBC__) && !defined(NO_CXX)
	KIND(throw), KIND(fiber),
#endif
#ifndef STATIC
	KIND(reuse),
#endif
};

/* A run counts for no more than this, so that a stall of the host cannot use up a kind's time. */
#define MAX_RUN_MS	10

static __frame long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	long duration = argc > 1 ? atol(argv[1]) : 0;

	if (!duration) {
		rounds = 2;
		depth = 20;
	}
	for (int i = 2; i < argc; i++) {
		const struct kind *kind = kinds;

		while (strcmp(kind->name, argv[i])) {
			if (++kind == kinds + ARRAY_SIZE(kinds))
				return 2;
		}
		/* The first time may have to wait for tables. */
		kind->run();
		for (long spent = 0, last = duration ? now_ms() : 0; spent < duration;) {
			long now;

			kind->run();
			now = now_ms();
			spent += now - last < MAX_RUN_MS ? now - last : MAX_RUN_MS;
			last = now;
		}
	}
	return 0;
}
