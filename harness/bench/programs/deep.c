// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: deep HZ FRAMES
 *
 * Does the same work three times, at the bottom of a stack that deep: unsampled, sampled
 * with no callchain, and sampled with deferred ones.  Prints the nanoseconds, the samples and
 * the throttles of each.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define RING_SIZE	(4 << 20)
#define ROUNDS		(30 * 1000 * 1000)

static long hz, frames, counts[PERF_RECORD_MAX];

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void work(struct perf_event_mmap_page *page)
{
	for (long i = 0; i < ROUNDS; i++) {
		const struct perf_event_header *header;

		if (page->data_tail == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
			continue;
		header = (void *)page + page->data_offset + page->data_tail % RING_SIZE;
		counts[header->type]++;
		page->data_tail += header->size;
	}
}

static void measure(int sampled, int deferred)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = !sampled, .freq = 1, .sample_freq = hz,
		.sample_type = PERF_SAMPLE_TID | (deferred ? PERF_SAMPLE_CALLCHAIN : 0),
		.defer_callchain = deferred, .defer_output = deferred,
		.sample_max_stack = deferred ? frames : 0,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	void *ring = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			  fd, 0);
	long start = now();

	if (ring == MAP_FAILED)
		exit(1);
	counts[PERF_RECORD_SAMPLE] = 0;
	counts[PERF_RECORD_THROTTLE] = 0;
	work(ring);
	printf(" %ld %ld %ld", now() - start, counts[PERF_RECORD_SAMPLE],
	       counts[PERF_RECORD_THROTTLE]);
	munmap(ring, getpagesize() + RING_SIZE);
	close(fd);
}

static __attribute__((__noipa__)) void descend(long depth)
{
	if (depth)
		descend(depth - 1);
	for (int way = 0; !depth && way < 3; way++)
		measure(way > 0, way > 1);
	asm volatile("");
}

int main(int argc, char **argv)
{
	hz = atol(argv[1]);
	frames = atol(argv[2]);
	printf("%ld-%ld", hz, frames);
	descend(frames);
	return puts("") < 0;
}
