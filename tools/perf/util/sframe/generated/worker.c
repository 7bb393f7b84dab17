// SPDX-License-Identifier: GPL-2.0
/* The process that answers the requests of one code map. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <linux/kernel.h>

#include "hotspot/hotspot.h"
#include "memory.h"
#include "published/published.h"
#include "symbols.h"
#include "util/sframe/convert/confine.h"
#include "util/sframe/supply/worker-limits.h"
#include "worker.h"

#define IDLE_SECONDS	10
/*
 * A worker is killed after this much CPU time.  To avoid that, it exits between requests once it
 * has used half, and the server starts a new one.
 */
#define CPU_SECONDS	4
#define V8_SYMBOL	"_ZN2v82V810GetVersionEv"
/*
 * Inference fails for code that seldom returns in the usual way, and the kernel would then ask at
 * every sample.  So failures are counted, and each success cancels FAILURES_PER_SUCCESS of them.
 * At MAX_FAILURES the worker gives up, and answers with an empty block for the whole mapping.
 */
#define MAX_FAILURES	1024
#define FAILURES_PER_SUCCESS	16

static enum { RUNTIME_OTHER, RUNTIME_HOTSPOT, RUNTIME_FRAME_POINTERS } runtime;
static bool has_jitdump;

static void identify_runtime(int maps_fd)
{
	gen_symbols__scan(maps_fd);
	gen_published__locate();
	/*
	 * V8 gets no rules.  It keeps frame pointers, and following them costs much less than
	 * checking the guards on its code in each walk.
	 */
	if (gen_symbols__find(HOTSPOT_SYMBOL))
		runtime = hotspot__open() ? RUNTIME_HOTSPOT : RUNTIME_FRAME_POINTERS;
	else if (gen_symbols__find(V8_SYMBOL))
		runtime = RUNTIME_FRAME_POINTERS;
}

/* Sets @answer for @request.  @maps_fd is the process's /proc/PID/maps. */
void gen_worker__answer(const struct unwind_generated_request *request, int maps_fd,
			struct gen_answer *answer)
{
	static u64 last_mapping;
	static long failures;

	gen_memory__forget();
	gen_answer__init(answer, request->addr, request->addr + 1);
	/*
	 * A runtime can be loaded at any time.  Its code is then in a new mapping, so look for a
	 * runtime again whenever the request is for a different mapping.
	 */
	if (runtime == RUNTIME_OTHER && request->start != last_mapping)
		identify_runtime(maps_fd);
	last_mapping = request->start;

	if (runtime == RUNTIME_HOTSPOT && hotspot__answer(request, answer))
		return;
	if (runtime == RUNTIME_FRAME_POINTERS || failures >= MAX_FAILURES) {
		answer->block.start = min(request->start, request->addr);
		answer->block.end = max(request->end, request->addr + 1);
	} else if (gen_published__answer(request, answer)) {
		failures = max(failures - FAILURES_PER_SUCCESS, 0L);
	} else {
		/*
		 * Count no failures in a JVM, since giving up on the whole mapping could also
		 * discard the rules for the JVM's own code.
		 */
		failures += runtime == RUNTIME_OTHER;
	}
}

/*
 * Answers @request, with an empty block if the real answer cannot be made or is rejected.  Returns
 * whether the kernel has accepted either, or the process has exited.
 */
static bool serve(int map, const struct unwind_generated_request *request, int maps_fd)
{
	const struct unwind_generated_block *block;
	struct gen_answer answer;
	bool done;

	gen_worker__answer(request, maps_fd, &answer);
	/* A name would replace the address, which perf inject --jit and perf annotate need. */
	if (has_jitdump && request->kind != UNWIND_GENERATED_FUNCTION)
		answer.name.size = 0;
	block = gen_answer__finish(&answer);
	done = block && block->start <= request->addr && request->addr < block->end &&
	       !ioctl(map, UNWIND_GENERATED_IOC_ANSWER, block);
	gen_answer__exit(&answer);
	if (done)
		return true;

	gen_answer__init(&answer, request->addr, request->addr + 1);
	gen_answer__guard(&answer, request->addr, 1);
	block = gen_answer__finish(&answer);
	done = block && !ioctl(map, UNWIND_GENERATED_IOC_ANSWER, block);
	gen_answer__exit(&answer);
	return done || errno == ESRCH;
}

/*
 * Answers the requests of the code map @map until it has been idle for a while, or the worker has
 * used half of its CPU time.  Returns false if a request could not be answered.  The process's
 * memory may be hostile, so all of it is read under a seccomp filter.
 */
bool gen_worker__run(int map)
{
	const struct rlimit cpu = { CPU_SECONDS, CPU_SECONDS };
	const struct timespec second = { .tv_sec = 1 };
	struct pollfd pollfd = { .fd = map, .events = POLLIN };
	struct unwind_generated_request request;
	char path[32];
	int maps_fd;

	if (ioctl(map, UNWIND_GENERATED_IOC_REQUEST, &request))
		return true;
	scnprintf(path, sizeof(path), "/proc/%d/maps", request.pid);
	maps_fd = open(path, O_RDONLY);
	gen_memory__open(map);
	has_jitdump = gen_jitdump__open(request.pid);
	setrlimit(RLIMIT_CPU, &cpu);
	sframe_limits__set(false, 0);
	sframe_confine(UNWIND_GENERATED_IOC_REQUEST, UNWIND_GENERATED_IOC_ANSWER);

	for (int idle = 0; idle < IDLE_SECONDS && !(pollfd.revents & POLLHUP); idle++) {
		if (ppoll(&pollfd, 1, &second, NULL) <= 0 ||
		    ioctl(map, UNWIND_GENERATED_IOC_REQUEST, &request))
			continue;
		if (!serve(map, &request, maps_fd))
			return false;
		if (clock() >= CPU_SECONDS / 2 * CLOCKS_PER_SEC)
			break;
		idle = 0;
	}
	return true;
}
