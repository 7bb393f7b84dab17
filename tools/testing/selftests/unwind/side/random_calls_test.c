// SPDX-License-Identifier: GPL-2.0
/*
 * Threads of several processes make the unwinder's prctls and ioctls at random, while they
 * change their mappings, files and mounts.  This finds the most on a kernel with KASAN and
 * lockdep.  SEED in the environment chooses the calls, though not how the threads
 * interleave.
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "../../kselftest_harness.h"
#include "../registered/registered.h"
#include "side.h"

/* The test runs past MIN_SECONDS until every kind of call has succeeded. */
#define MIN_SECONDS	10
#define MAX_SECONDS	120

/* A group is one process of several threads.  When the process exits, a new one replaces it. */
#define NR_GROUPS	3
#define NR_THREADS	3
#define NR_SLOTS	3
#define NR_WINDOWS	4
#define NR_FILES	4
#define MAX_CPUS	4

/*
 * Each kind of descriptor has its own range of numbers.  So when one thread closes a
 * descriptor that another is using, the number is never reused for a file of another kind.
 */
enum { SHARED_FD = 100, SUPPLIERS = 110, PROXIES = 120, CLAIMS = 130, EVENTS = 140 };

/*
 * A window is a page of code and a page for its table.  The windows are far from any address
 * that mmap() chooses, so an unmapped one is never reused for anything else.
 */
#define WINDOWS		((char *)(1UL << 37))
#define WINDOW_SIZE	(2UL * PAGE)
#define RINGS		(WINDOWS + NR_WINDOWS * WINDOW_SIZE)
#define SMALL_RING	(3UL * PAGE)
#define NOWHERE		(WINDOWS - PAGE)

enum kind {
	ADD, REMOVE, SUPPLY, ATTACH, SCAN, CLAIM, NEXT, ANSWER, WAIT, STATUS, CLOSE,
	PROXY_READ, PROXY_SEEK, PROXY_RANGE, PROXY_STAT, PROXY_ANSWER,
	PROXY_ORPHANED, PROXY_REVOKED,
	EVENT_OPEN, FORMAT, FLUSH, DISABLE, ENABLE, TASK_DISABLE, TASK_ENABLE,
	MAP, UNMAP, REMAP, PROTECT, WRITE, MOUNT, UMOUNT, FORK, EXEC, EXIT, SAMPLE, TABLE_USED,
	NR_KINDS
};

/*
 * The errors that each call may give.  The first use of a proxy file can open the real file,
 * and so fail as open() does.
 */
static const struct {
	const char	*name;
	int		errors[8];
} kinds[NR_KINDS] = {
	[ADD]		= { "add", { EINVAL, EFAULT, EEXIST } },
	[REMOVE]	= { "remove", { EINVAL, ENOENT } },
	[SUPPLY]	= { "supply", { EINVAL, EBUSY } },
	[ATTACH]	= { "attach", { EBADF, ESRCH, EBUSY } },
	[SCAN]		= { "scan", { EBADF, ESRCH, EINVAL, EPERM, EAGAIN } },
	[CLAIM]		= { "claim", { EBADF, EFAULT, EINVAL, EEXIST, ETXTBSY } },
	[NEXT]		= { "next", { EBADF, EFAULT, EAGAIN } },
	[ANSWER]	= { "answer", { EBADF, EFAULT, EINVAL, ENOENT, ESTALE, E2BIG } },
	[WAIT]		= { "wait", { EBADF, EFAULT, EINVAL } },
	[STATUS]	= { "status", { EBADF, EFAULT } },
	[CLOSE]		= { "close", { EBADF } },
	[PROXY_READ]	= { "proxy_read",
			    { EBADF, EINVAL, ESTALE, EACCES, ENOENT, ESRCH, EFAULT } },
	[PROXY_SEEK]	= { "proxy_seek", { EBADF, EINVAL } },
	[PROXY_RANGE]	= { "proxy_range", { EBADF, ESTALE, ENOTTY, EFAULT } },
	[PROXY_STAT]	= { "proxy_stat", { EBADF, ESTALE, EACCES, ENOENT, ESRCH } },
	[PROXY_ANSWER]	= { "proxy_answer", { EBADF, EFAULT, EINVAL, ENOENT, ESTALE, E2BIG } },
	[PROXY_ORPHANED]	= { "proxy_orphaned" },
	[PROXY_REVOKED]	= { "proxy_revoked" },
	[EVENT_OPEN]	= { "event_open", { ESRCH, EOVERFLOW } },
	[FORMAT]	= { "format", { EBADF, EINVAL } },
	[FLUSH]		= { "flush", { EBADF, EINVAL, EAGAIN, ENOBUFS } },
	[DISABLE]	= { "disable", { EBADF } },
	[ENABLE]	= { "enable", { EBADF } },
	[TASK_DISABLE]	= { "task_disable" },
	[TASK_ENABLE]	= { "task_enable" },
	[MAP]		= { "map" },
	[UNMAP]		= { "unmap" },
	[REMAP]		= { "remap", { EFAULT, EINVAL } },
	[PROTECT]	= { "protect", { ENOMEM, EACCES } },
	[WRITE]		= { "write" },
	[MOUNT]		= { "mount", { ENOENT } },
	[UMOUNT]	= { "umount", { EBUSY, EINVAL } },
	[FORK]		= { "fork" },
	[EXEC]		= { "exec" },
	[EXIT]		= { "exit" },
	[SAMPLE]	= { "sample" },
	[TABLE_USED]	= { "table_used" },
};

/*
 * All the processes share this, without locks.  If a race makes a value stale, some call just
 * gets one more bad argument.
 */
static struct shared {
	struct perf_event_attr	trigger;
	atomic_bool		stop;
	atomic_long		calls, successes[NR_KINDS], surprises;
	atomic_int		tids[NR_GROUPS * NR_THREADS];
	struct group {
		char		mount[32];
		struct {
			atomic_int supplier, id;
		} proxies[NR_SLOTS], claims[NR_SLOTS];
	} groups[NR_GROUPS];
} *shared;

static struct group *group;
static struct unwind_side_answer good_answer;
static bool is_forked;
static __thread __u64 state;
static __thread sigjmp_buf *escape;

/* SplitMix64 */
static __u64 draw(void)
{
	__u64 value = state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static unsigned int below(unsigned int limit)
{
	return draw() % limit;
}

static bool one_in(unsigned int times)
{
	return !below(times);
}

/* Returns @value, or now and then one that is wrong for a number, a size or a set of flags. */
static unsigned long mostly(unsigned long value)
{
	const unsigned long wrong[] = { 0, -1, value + 1, value - 1, value + PAGE, 1UL << 40 };

	return one_in(16) ? wrong[below(ARRAY_SIZE(wrong))] : value;
}

static void *mostly_at(void *address)
{
	return one_in(24) ? NOWHERE : address;
}

/*
 * Counts a call's result, and reports an unexpected error.  Returns whether the call
 * succeeded, and preserves errno.
 */
static bool note(enum kind kind, long result)
{
	int error = errno;

	shared->calls++;
	if (result != -1) {
		shared->successes[kind]++;
		return true;
	}
	for (const int *allowed = kinds[kind].errors; *allowed; allowed++) {
		if (*allowed == error)
			return false;
	}
	if (shared->surprises++ < 20)
		dprintf(STDOUT_FILENO, "# %s gave %s\n", kinds[kind].name, strerrorname_np(error));
	errno = error;
	return false;
}

static int any(int first_fd)
{
	return first_fd + below(NR_SLOTS);
}

static void keep(int fd, int slot)
{
	dup2(fd, slot);
	close(fd);
}

static pid_t any_thread(void)
{
	return one_in(3) ? shared->tids[below(ARRAY_SIZE(shared->tids))] ?: gettid() : gettid();
}

static char *any_window(void)
{
	return WINDOWS + below(NR_WINDOWS) * WINDOW_SIZE;
}

/* All groups share half of the files.  The rest are on each group's own mount. */
static void any_path(char *path)
{
	unsigned int nr = below(NR_FILES);

	sprintf(path, "%s/%u", nr % 2 ? group->mount : SCRATCH, nr);
}

/*
 * Opens a random one of the files, and creates it if need be.  A file holds side_code or is
 * empty, so a thread that maps one never runs any other code.
 */
static int open_any(int flags)
{
	char path[64];
	int fd;

	any_path(path);
	fd = open(path, flags | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	create_code(path, 0644);
	return open(path, flags | O_CLOEXEC);
}

static void damage(char *table, size_t size)
{
	while (one_in(6))
		table[below(size)] = draw();
}

/* Moves a prepared page into place in one step, since another thread may be running there. */
static void install(char *page, char *where, int protection)
{
	mprotect(page, PAGE, protection);
	note(REMAP, (long)mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, where));
}

static char *new_page(void)
{
	return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void map_code_at(char *window)
{
	int fd = one_in(4) ? -1 : open_any(O_RDONLY);
	char *page;

	if (fd >= 0) {
		note(MAP, (long)mmap(window, PAGE, PROT_READ | PROT_EXEC,
				     MAP_FIXED | (one_in(4) ? MAP_SHARED : MAP_PRIVATE), fd, 0));
		close(fd);
		return;
	}
	page = new_page();
	copy_code(page, side_code + ENTRY_PLAIN);
	install(page, window, PROT_READ | PROT_EXEC);
}

static void map_code(void)
{
	map_code_at(any_window());
}

static void unmap(void)
{
	char *start = any_window() + below(2) * PAGE;

	note(UNMAP, munmap(start, start + PAGE < RINGS && one_in(3) ? 2 * PAGE : PAGE));
}

static void remap(void)
{
	size_t offset = below(2) * PAGE;
	char *from = any_window() + offset, *to = any_window() + offset;

	note(REMAP, (long)mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to));
}

static void protect(void)
{
	char *page = any_window() + below(2) * PAGE;

	note(PROTECT, mprotect(page, PAGE, below(8) | (one_in(4) ? 0 : PROT_READ)));
}

static void leave_code(int signo)
{
	if (escape)
		siglongjmp(*escape, 1);
	signal(signo, SIG_DFL);
}

/* Another thread can take the code away at any moment. */
static __frame bool call_code(char *window)
{
	sigjmp_buf here;

	if (sigsetjmp(here, 0)) {
		escape = NULL;
		return false;
	}
	escape = &here;
	((void (*)(void))window + ENTRY_PLAIN)();
	escape = NULL;
	return note(SAMPLE, 0);
}

static void sample(void)
{
	char *window = any_window();

	if (!call_code(window)) {
		map_code_at(window);
		call_code(window);
	}
}

/* A thread that sleeps leaves its stack to be collected. */
static void nap(void)
{
	usleep(below(2000));
}

static void change_file(void)
{
	int fd = open_any(O_RDWR);
	char path[64];

	if (fd < 0)
		return;
	switch (below(6)) {
	case 0:
		any_path(path);
		unlink(path);
		break;
	case 1:
		munmap(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0), PAGE);
		break;
	case 2:
		note(WRITE, ftruncate(fd, 0) || write_code(fd) ? -1 : 0);
		break;
	default:
		note(WRITE, write_code(fd) ? -1 : 0);
	}
	close(fd);
}

static void add(void)
{
	const struct sf_format format = { .version = 2 + below(2) };
	const struct sf_func function = { -PAGE, CODE_SLOT, SF_ROWS(SF_SP(0, CODE_FRAME, -16)) };
	unsigned long text = (long)any_window(), table = text + PAGE, args[4];
	char *page = new_page();
	size_t size = sf_build(page, PAGE, &format, &function, 1);

	damage(page, size);
	if (one_in(4))
		munmap(page, PAGE);
	else
		install(page, (char *)table, PROT_READ | (one_in(2) ? PROT_WRITE : 0));

	args[0] = mostly(table);
	args[1] = mostly(table + size);
	args[2] = mostly(text);
	/* A range over several windows is cut by what happens to each. */
	args[3] = mostly(text + (one_in(4) ? WINDOW_SIZE + PAGE : PAGE));
	note(ADD, prctl(PR_ADD_SFRAME, args[0], args[1], args[2], args[3]));
}

static void remove_one(void)
{
	unsigned long table = mostly((long)any_window() + PAGE);

	note(REMOVE, prctl(PR_REMOVE_SFRAME, table, mostly(0), 0L, 0L));
}

static void answer_on(enum kind kind, int fd, struct unwind_side_claim file)
{
	struct unwind_side_answer answer = { file };
	/* A table of this size gets an index. */
	char table[PAGE] = {};

	if (!one_in(4)) {
		answer = good_answer;
		answer.claim = file;
		memcpy(table, (void *)answer.table, answer.table_size);
		damage(table, answer.table_size);
		answer.table = (long)mostly_at(table);
		answer.table_size = one_in(4) ? sizeof(table) : mostly(answer.table_size);
		answer.extra_reg = mostly(answer.extra_reg);
	}
	answer.claim.id = mostly(file.id);
	note(kind, ioctl(fd, UNWIND_SIDE_IOC_ANSWER, mostly_at(&answer)));
}

static void answer_proxy(int slot)
{
	struct unwind_side_claim file = { PROXIES + slot, group->proxies[slot].id };

	if (one_in(3))
		answer_on(ANSWER, group->proxies[slot].supplier, file);
	else
		answer_on(PROXY_ANSWER, file.fd, file);
}

static void read_proxy(int slot)
{
	char bytes[PAGE];
	size_t size = below(sizeof(bytes));

	note(PROXY_READ, read(PROXIES + slot, mostly_at(bytes), size));
}

static void seek_proxy(int slot)
{
	off_t offset = mostly(below(CODE_SLOT));

	note(PROXY_SEEK, lseek(PROXIES + slot, offset, one_in(2) ? SEEK_SET : below(6)));
}

static void read_range(int slot)
{
	struct unwind_side_range range = {};

	if (!note(PROXY_RANGE, ioctl(PROXIES + slot, UNWIND_SIDE_IOC_RANGE, mostly_at(&range))))
		return;
	lseek(PROXIES + slot, range.start, SEEK_SET);
	read_proxy(slot);
}

static void stat_proxy(int slot)
{
	char path[32], name[64];
	struct stat st;

	sprintf(path, "/proc/self/fd/%d", PROXIES + slot);
	if (note(PROXY_STAT, fstat(PROXIES + slot, &st)))
		(void)!readlink(path, name, sizeof(name));
}

static void use_proxy_at(int slot, unsigned int times)
{
	static void (* const uses[])(int slot) = {
		read_proxy, seek_proxy, read_range, stat_proxy, answer_proxy,
	};

	while (times--)
		uses[below(ARRAY_SIZE(uses))](slot);
}

static void use_proxy(void)
{
	use_proxy_at(below(NR_SLOTS), 2);
}

static bool can_read_proxy(int slot)
{
	char byte;

	return note(PROXY_READ, pread(PROXIES + slot, &byte, 1, 0));
}

static void close_supplier(void)
{
	int supplier = any(SUPPLIERS);

	if (!note(CLOSE, close(supplier)))
		return;
	for (int slot = 0; slot < NR_SLOTS; slot++) {
		if (group->proxies[slot].supplier == supplier && can_read_proxy(slot)) {
			note(PROXY_ORPHANED, 0);
			use_proxy_at(slot, 5);
		}
	}
}

static void close_other(void)
{
	static const int firsts[] = { PROXIES, CLAIMS, EVENTS };
	int fd = any(firsts[below(ARRAY_SIZE(firsts))]);

	if (note(CLOSE, close(fd)) && fd >= EVENTS)
		munmap(RINGS + (fd - EVENTS) * SMALL_RING, SMALL_RING);
}

static void new_supplier(void)
{
	unsigned long flags = one_in(4) ? 0 : UNWIND_SIDE_REQUESTS;
	int fd;

	if (flags && one_in(2))
		flags |= UNWIND_SIDE_RANGES;
	flags = mostly(flags | (one_in(3) ? UNWIND_SIDE_ALL : 0));
	fd = prctl(PR_SUPPLY_SFRAME, flags, mostly(0), 0L, 0L);
	if (!note(SUPPLY, fd))
		return;
	note(ATTACH, ioctl(fd, UNWIND_SIDE_IOC_ATTACH, (long)gettid()));
	keep(fd, any(SUPPLIERS));
}

/* This avoids mostly(), which could name a thread of some other program. */
static long any_tid(void)
{
	return one_in(16) ? -(long)below(2) : any_thread();
}

static void attach(void)
{
	int supplier = any(SUPPLIERS);

	note(ATTACH, ioctl(supplier, UNWIND_SIDE_IOC_ATTACH, any_tid()));
}

static void scan(void)
{
	int supplier = any(SUPPLIERS);

	note(SCAN, ioctl(supplier, UNWIND_SIDE_IOC_SCAN, any_tid()));
}

static void answer_claim_at(int slot)
{
	answer_on(ANSWER, group->claims[slot].supplier,
		  (struct unwind_side_claim) { CLAIMS + slot, group->claims[slot].id });
}

static void answer_claim(void)
{
	answer_claim_at(below(NR_SLOTS));
}

static void claim_file(void)
{
	int slot = below(NR_SLOTS), supplier = any(SUPPLIERS);
	struct unwind_side_claim file = { one_in(16) ? any(PROXIES) : CLAIMS + slot };

	keep(open_any(one_in(16) ? O_WRONLY : O_RDONLY), CLAIMS + slot);
	if (!note(CLAIM, ioctl(supplier, UNWIND_SIDE_IOC_CLAIM, mostly_at(&file))))
		return;
	group->claims[slot].supplier = supplier;
	group->claims[slot].id = file.id;
	if (one_in(2))
		answer_claim_at(slot);
}

/*
 * Sets or clears CAP_SYS_PTRACE for this thread.  Without it, the kernel looks up each
 * requested file by name.
 */
static void have_ptrace(bool wanted)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	syscall(SYS_capget, &header, sets);
	sets->effective = sets->permitted & ~(wanted ? 0 : CAP_TO_MASK(CAP_SYS_PTRACE));
	syscall(SYS_capset, &header, sets);
}

static void take_requests(void)
{
	int slot, supplier = any(SUPPLIERS);
	struct unwind_side_claim file;

	have_ptrace(!one_in(3));
	while (note(NEXT, ioctl(supplier, UNWIND_SIDE_IOC_NEXT, mostly_at(&file)))) {
		slot = below(NR_SLOTS);
		keep(file.fd, PROXIES + slot);
		group->proxies[slot].supplier = supplier;
		group->proxies[slot].id = file.id;
		if (one_in(2))
			answer_proxy(slot);
		if (one_in(3))
			break;
	}
	have_ptrace(true);
}

static void set_wait(void)
{
	/* A long timeout would only stall the test. */
	struct unwind_side_wait wait = { one_in(16) ? UNWIND_SIDE_MAX_WAIT_MS + 1 : below(20) };
	int supplier = any(SUPPLIERS);

	wait.flags = mostly(draw() & (UNWIND_SIDE_ALL | UNWIND_SIDE_EARLY | UNWIND_SIDE_BRIEF));
	note(WAIT, ioctl(supplier, UNWIND_SIDE_IOC_WAIT, mostly_at(&wait)));
}

static void get_status(void)
{
	struct unwind_side_status status;
	int supplier = any(SUPPLIERS);

	note(STATUS, ioctl(supplier, UNWIND_SIDE_IOC_STATUS, mostly_at(&status)));
}

static void remount(void)
{
	int flags = one_in(8) ? MNT_DETACH : 0;
	int ids[NR_SLOTS];

	/*
	 * Usually unmap the code first.  Then nothing should keep the mount busy, unless a
	 * request for a side table wrongly holds on to its file.
	 */
	if (!one_in(8))
		munmap(WINDOWS, NR_WINDOWS * WINDOW_SIZE);
	for (int slot = 0; slot < NR_SLOTS; slot++) {
		close(CLAIMS + slot);
		ids[slot] = can_read_proxy(slot) ? group->proxies[slot].id : -1;
	}
	if (!note(UMOUNT, umount2(group->mount, flags)) && errno == EBUSY)
		return;
	note(MOUNT, mount("group", group->mount, "tmpfs", 0, NULL));

	for (int slot = 0; slot < NR_SLOTS; slot++) {
		if (!can_read_proxy(slot) && errno == ESTALE &&
		    ids[slot] == group->proxies[slot].id) {
			note(PROXY_REVOKED, 0);
			use_proxy_at(slot, 5);
		}
	}
}

static void open_event(void)
{
	struct perf_event_attr attr = shared->trigger;
	int fd, slot = below(NR_SLOTS), cpu = one_in(3) ? allowed_cpu(below(2)) : -1;
	pid_t tid = cpu >= 0 && one_in(3) ? -1 : any_thread();

	if (one_in(2)) {
		attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	} else if (one_in(3)) {
		attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
		attr.sample_period = 10000000;
	}
	attr.defer_callchain = !one_in(8);
	attr.defer_output = !one_in(8);
	attr.disabled = one_in(8);
	attr.inherit = one_in(3);
	attr.sample_max_stack = one_in(4) ? below(MAX_DEPTH + 1000) : below(8);

	fd = event_open(&attr, tid, cpu);
	if (!note(EVENT_OPEN, fd < 0 ? -1 : fd))
		return;
	/*
	 * Nobody reads the ring buffer, so it fills up or is overwritten.  Some events
	 * cannot be mapped at all.
	 */
	(void)!mmap(RINGS + slot * SMALL_RING, SMALL_RING, PROT_READ | (one_in(3) ? 0 : PROT_WRITE),
		    MAP_SHARED | MAP_FIXED, fd, 0);
	keep(fd, EVENTS + slot);
}

static void control_event(void)
{
	static const struct {
		enum kind	kind;
		unsigned long	request;
	} controls[] = {
		{ FORMAT, PERF_EVENT_IOC_DEFERRED_FORMAT },
		{ FLUSH, PERF_EVENT_IOC_DEFERRED_FLUSH },
		{ DISABLE, PERF_EVENT_IOC_DISABLE },
		{ ENABLE, PERF_EVENT_IOC_ENABLE },
	};
	int nr = below(ARRAY_SIZE(controls)), event = any(EVENTS);

	note(controls[nr].kind, ioctl(event, controls[nr].request, mostly(below(2))));
}

static void control_own_events(void)
{
	if (one_in(2))
		note(TASK_DISABLE, prctl(PR_TASK_PERF_EVENTS_DISABLE, 0L, 0L, 0L, 0L));
	else
		note(TASK_ENABLE, prctl(PR_TASK_PERF_EVENTS_ENABLE, 0L, 0L, 0L, 0L));
}

/* Like an exec, an exit ends the other threads in the middle of their calls. */
static void leave(void)
{
	note(EXIT, 0);
	if (one_in(3))
		raise(SIGKILL);
	_exit(0);
}

static void exec_group(void)
{
	char nr[32], seed[32];

	if (is_forked)
		leave();
	sprintf(nr, "%td", group - shared->groups);
	sprintf(seed, "%llu", (unsigned long long)draw());
	note(EXEC, execl("/proc/thread-self/exe", "group", nr, seed, NULL));
}

static void step(void);

/* The child has copies of the descriptors and of the registrations. */
static void fork_briefly(void)
{
	__u64 seed = draw();
	pid_t child;

	if (is_forked)
		return;
	/* The parent does not wait.  The test is a subreaper, and will see how the child ended. */
	child = fork();
	if (child) {
		note(FORK, child);
		return;
	}
	is_forked = true;
	state = seed;
	for (int steps = below(20); steps; steps--)
		step();
	leave();
}

static void step(void)
{
	static const struct {
		unsigned int	weight;
		void		(*act)(void);
	} actions[] = {
		{ 100, sample }, { 20, nap }, { 20, map_code }, { 8, unmap }, { 8, remap },
		{ 8, protect }, { 12, change_file }, { 8, remount },
		{ 30, add }, { 12, remove_one },
		{ 16, new_supplier }, { 6, close_supplier }, { 10, close_other }, { 12, attach },
		{ 20, scan }, { 20, claim_file }, { 8, answer_claim }, { 40, take_requests },
		{ 30, use_proxy }, { 10, set_wait }, { 4, get_status }, { 16, open_event },
		{ 40, control_event }, { 10, control_own_events }, { 4, fork_briefly },
		{ 1, exec_group }, { 1, leave },
	};
	unsigned int i, total = 0;

	for (i = 0; i < ARRAY_SIZE(actions); i++)
		total += actions[i].weight;
	total = below(total);
	for (i = 0; total >= actions[i].weight; i++)
		total -= actions[i].weight;
	actions[i].act();
}

static void *run_thread(void *seed)
{
	state = (unsigned long)seed;
	shared->tids[below(ARRAY_SIZE(shared->tids))] = gettid();
	while (!shared->stop)
		step();
	_exit(0);
}

static void run_group(int nr, __u64 seed)
{
	const struct sigaction action = { .sa_handler = leave_code, .sa_flags = SA_NODEFER };
	pthread_t thread;

	group = &shared->groups[nr];
	state = seed;
	good_answer = answer_for((struct unwind_side_claim) {}, 0);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	for (int i = 1; i < NR_THREADS; i++) {
		if (pthread_create(&thread, NULL, run_thread, (void *)draw()))
			_exit(1);
	}
	run_thread((void *)draw());
}

static bool map_shared(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
	return shared != MAP_FAILED;
}

static void __attribute__((__constructor__)) resume_group(int argc, char **argv)
{
	if (strcmp(argv[0], "group"))
		return;
	if (argc != 3 || !map_shared())
		_exit(1);
	note(EXEC, 0);
	run_group(atoi(argv[1]), strtoull(argv[2], NULL, 0));
}

FIXTURE(random) {
	struct recorder	recorders[MAX_CPUS];
	int		nr_cpus;
	pid_t		groups[NR_GROUPS];
	__u64		seeds[NR_GROUPS];
	/* The number of stacks that were read in each second. */
	long		stacks[MAX_SECONDS];
};

FIXTURE_SETUP(random)
{
	cpu_set_t cpus;

	state = strtoull(getenv("SEED") ?: "1", NULL, 0);
	TH_LOG("SEED=%llu", (unsigned long long)state);
	ASSERT_EQ(0, side_setup());
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	keep(memfd_create("shared", 0), SHARED_FD);
	ASSERT_EQ(0, ftruncate(SHARED_FD, sizeof(*shared)));
	ASSERT_TRUE(map_shared());
	ASSERT_EQ(0, attr_init_trigger(&shared->trigger));

	for (int i = 0; i < NR_GROUPS; i++) {
		struct group *new = &shared->groups[i];

		sprintf(new->mount, SCRATCH "/group%d", i);
		ASSERT_EQ(0, mkdir(new->mount, 0755));
		ASSERT_EQ(0, mount("group", new->mount, "tmpfs", 0, NULL));
		for (int slot = 0; slot < NR_SLOTS; slot++) {
			new->proxies[slot].supplier = SUPPLIERS;
			new->claims[slot].supplier = SUPPLIERS;
		}
		self->seeds[i] = draw();
	}

	/* Record on each CPU.  The groups cannot close or disable these events. */
	CPU_ZERO(&cpus);
	for (int i = 0, cpu; i < MAX_CPUS && (cpu = allowed_cpu(i)) >= 0; i++) {
		ASSERT_EQ(0, recorder_open(&self->recorders[i], &shared->trigger, -1, cpu));
		CPU_SET(cpu, &cpus);
		self->nr_cpus++;
	}
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));
}

FIXTURE_TEARDOWN(random)
{
}

static bool is_in_window(const char *pc)
{
	return pc >= WINDOWS && pc < RINGS;
}

/* Returns how many stacks have come. */
static long read_stacks(struct recorder *rec)
{
	const struct perf_event_header *header;
	static struct stack stack;
	long nr = 0;
	int err;

	while ((header = recorder_next(rec))) {
		err = parse_stack(header, &stack);
		if (err == -ENOMSG)
			continue;
		nr++;
		if (err || !stack_end(&stack) || stack_end(&stack) > UNWIND_USER_END_EXEC) {
			print_stack("malformed", &stack);
			shared->surprises++;
		} else if (stack.nr > 2 && is_in_window((char *)stack.ips[0])) {
			note(TABLE_USED, 0);
		}
	}
	return nr;
}

static void reap(pid_t *groups, int flags)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, flags)) > 0) {
		if (status && status != SIGKILL) {
			dprintf(STDOUT_FILENO, "# a process ended with status %#x\n", status);
			shared->surprises++;
		}
		for (int i = 0; i < NR_GROUPS; i++)
			groups[i] = groups[i] == pid ? 0 : groups[i];
	}
}

static bool all_have_succeeded(void)
{
	for (int kind = 0; kind < NR_KINDS; kind++) {
		if (!shared->successes[kind])
			return false;
	}
	return true;
}

/* Returns how many more suppliers this user may create. */
static int room_for_suppliers(void)
{
	int fd = supplier_new(0), nr;

	if (fd < 0)
		return 0;
	nr = 1 + room_for_suppliers();
	close(fd);
	return nr;
}

/* A remote walk may leave the memory of an exited process to a worker, so allow some time. */
static bool can_unmount(const char *path)
{
	for (int tries = 0; tries < 100; tries++) {
		if (!umount(path))
			continue;
		if (errno != EBUSY)
			return errno == EINVAL;
		usleep(100000);
	}
	return false;
}

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

TEST_F_TIMEOUT(random, calls, 2 * MAX_SECONDS)
{
	int second = 0, room = room_for_suppliers();
	time_t start = seconds_now();
	long early = 0, late = 0;

	ASSERT_GT(room, 0);
	while (second < MIN_SECONDS || (second < MAX_SECONDS && !all_have_succeeded())) {
		for (int i = 0; i < NR_GROUPS; i++) {
			if (self->groups[i])
				continue;
			self->groups[i] = fork();
			if (!self->groups[i])
				run_group(i, self->seeds[i]);
			self->seeds[i]++;
		}
		usleep(50000);
		for (int i = 0; i < self->nr_cpus; i++)
			self->stacks[second] += read_stacks(&self->recorders[i]);
		reap(self->groups, WNOHANG);
		second = seconds_now() - start;
	}
	shared->stop = true;
	reap(self->groups, 0);

	for (int i = 0; i < MAX_SECONDS; i++)
		*(i < second / 2 ? &early : &late) += self->stacks[i];
	TH_LOG("%ld calls and %ld stacks in %d s", shared->calls, early + late, second);
	EXPECT_GT(early, 0);
	EXPECT_GT(late, 0);
	EXPECT_EQ(0, (long)shared->surprises);
	for (int kind = 0; kind < NR_KINDS; kind++) {
		EXPECT_GT((long)shared->successes[kind], 0)
			TH_LOG("no %s has succeeded", kinds[kind].name);
	}
	for (int i = 0; i < NR_GROUPS; i++)
		EXPECT_TRUE(can_unmount(shared->groups[i].mount));
	EXPECT_EQ(room, room_for_suppliers());
}

TEST_HARNESS_MAIN
