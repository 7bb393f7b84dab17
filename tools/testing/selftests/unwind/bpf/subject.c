// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "subject.h"

#define PAGE	4096UL

static int (*chain)(int (*callback)(void));
static struct event *current;
static int library_fd;
static off_t table_offset;
static char *table;
static bool evicted;

static int read_all(const char *path)
{
	static char buffer[1 << 16];
	int fd = open(path, O_RDONLY);

	while (read(fd, buffer, sizeof(buffer)) > 0)
		;
	return fd;
}

static int find_table(struct dl_phdr_info *info, size_t size, void *path)
{
	for (int i = 0; !strcmp(info->dlpi_name, path) && i < info->dlpi_phnum; i++) {
		if (info->dlpi_phdr[i].p_type == PT_GNU_SFRAME) {
			table = (char *)((info->dlpi_addr + info->dlpi_phdr[i].p_vaddr) & -PAGE);
			table_offset = info->dlpi_phdr[i].p_offset & -PAGE;
		}
	}
	return 0;
}

bool load_library(const char *name)
{
	const char *path = beside_program(name);
	void *library = dlopen(path, RTLD_NOW), *ip;

	/* The first backtrace() loads libgcc, so get that done before any test. */
	backtrace(&ip, 1);
	close(read_all("/proc/self/exe"));
	library_fd = read_all(path);
	dl_iterate_phdr(find_table, (void *)path);
	chain = library ? dlsym(library, "chain") : NULL;
	return chain && table;
}

static bool evict_table(void)
{
	unsigned char resident = 1;

	for (int i = 0; i < 100 && resident & 1; i++) {
		/* The test may have locked all of its memory. */
		if (munlock(table, PAGE) || madvise(table, PAGE, MADV_DONTNEED) ||
		    posix_fadvise(library_fd, table_offset, PAGE, POSIX_FADV_DONTNEED) ||
		    mincore(table, PAGE, &resident))
			return false;
	}
	return !(resident & 1);
}

__frame void probed(void)
{
	no_tail_call();
}

static bool in_libc(const void *ip)
{
	Dl_info info;

	return dladdr(ip, &info) && strstr(info.dli_fname, "/libc.so");
}

/* This function has a frame pointer, as it would in a program that is built with them. */
static __frame __with_fp int make_call(void)
{
	struct event *event = current;
	int nr = backtrace(event->ips, sizeof(event->ips) / sizeof(*event->ips));

	for (event->depth = 1; event->depth < nr && !in_libc(event->ips[event->depth - 1]);)
		event->depth++;
	evicted = event->evict && evict_table();
	if (event->before)
		event->before();
	if (event->arm)
		*event->arm = 1;
	probed();
	syscall6_at(event->ips, event->nr, event->args[0], event->args[1], event->args[2],
		    event->args[3], event->args[4], event->args[5]);
	if (event->after)
		event->after();
	return 0;
}

#if HAS_FRAME_POINTERS
/* With its table gone, a walk of the library ends up at this function's frame record. */
__with_fp
#endif
__frame bool cause(struct event *event)
{
	current = event;
	chain(make_call);
	return evicted == event->evict;
}

__frame bool cause_below(struct event *event, int frames)
{
	bool caused = frames ? cause_below(event, frames - 1) : cause(event);

	no_tail_call();
	return caused;
}

static bool begins_with(const struct event *event, const __u64 *ips, long nr)
{
	return nr > 0 && !memcmp(event->ips, ips, nr * sizeof(*ips));
}

static bool differs(const struct event *event, const __u64 *ips, long nr)
{
	for (int i = 0; i < event->depth || i < nr; i++) {
		printf("# expected %18p, kernel %18p\n", i < event->depth ? event->ips[i] : NULL,
		       i < nr ? (void *)ips[i] : NULL);
	}
	fflush(stdout);
	return false;
}

bool has_all(const struct event *event, const __u64 *ips, long nr)
{
	return (nr >= event->depth && begins_with(event, ips, event->depth)) ||
	       differs(event, ips, nr);
}

bool has_none_wrong(const struct event *event, const __u64 *ips, long nr)
{
	int found = 0;

	for (int i = 0; i < event->depth && found < nr; i++) {
		if ((__u64)event->ips[i] != ips[found])
			continue;
		found++;
		/* Ignore any frames after the last expected one.  They are in the C library. */
		if (i == event->depth - 1)
			nr = found;
	}
	return (found == nr && begins_with(event, ips, 1) && nr > 0) || differs(event, ips, nr);
}

int open_event_in_getcpu(struct event *event, __u64 sample_type)
{
	void *word = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct perf_event_attr attr = {
#ifdef __x86_64__
		/* x86 takes a debug exception in the kernel as it does an NMI. */
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = (unsigned long)word,
		.bp_len = HW_BREAKPOINT_LEN_4,
#else
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
#endif
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = sample_type,
		.exclude_user = 1,
	};

	event->nr = SYS_getcpu;
	event->args[0] = (long)word;
	return event_open(&attr, 0, -1);
}
