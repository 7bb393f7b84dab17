// SPDX-License-Identifier: GPL-2.0
/* The time of walks counts against perf_cpu_time_max_percent. */
#include <time.h>

#include "../../kselftest_harness.h"
#include "../session.h"

#define PERCENT		"perf_cpu_time_max_percent"
#define MAX_RATE	"perf_event_max_sample_rate"
#define NR_SAMPLES	200
#define MIN_SAMPLES	10
#define SECONDS		30

static struct recorder rec;
static int throttles, unthrottles;

/*
 * Spins until there have been NR_SAMPLES samples, or MIN_SAMPLES once SECONDS have passed.
 * The slower a walk is, the longer throttling delays the next sample.  On an emulated machine
 * without the rule cache, that delay is several seconds.
 */
static __frame void spin(int depth)
{
	const struct perf_event_header *header;
	time_t end = time(NULL) + SECONDS;
	int samples = 0;

	if (depth)
		spin(depth - 1);
	while (!depth && samples < (time(NULL) < end ? NR_SAMPLES : MIN_SAMPLES)) {
		header = recorder_next(&rec);
		samples += header && header->type == PERF_RECORD_SAMPLE;
		throttles += header && header->type == PERF_RECORD_THROTTLE;
		unthrottles += header && header->type == PERF_RECORD_UNTHROTTLE;
	}
	no_tail_call();
}

/* Samples at a rate within perf's limit on interrupts, so that only walks cause throttling. */
static int sample_deep_stack(long percent)
{
	struct perf_event_attr attr;
	int err;

	attr_init(&attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = 500 * 1000;
	attr.sample_max_stack = MAX_DEPTH;
	attr.exclude_kernel = 1;
	err = write_sysctl(PERCENT, percent) ?: recorder_open(&rec, &attr, 0, -1);
	if (!err)
		spin(MAX_DEPTH);
	recorder_close(&rec);
	return err;
}

FIXTURE(throttle) {
	long	percent;
	long	max_rate;
};

FIXTURE_SETUP(throttle)
{
	self->percent = read_sysctl(PERCENT);
	self->max_rate = read_sysctl(MAX_RATE);
}

FIXTURE_TEARDOWN_PARENT(throttle)
{
	write_sysctl(PERCENT, self->percent);
}

TEST_F_TIMEOUT(throttle, shows_in_the_recording, 240)
{
	ASSERT_EQ(0, sample_deep_stack(1));
	EXPECT_LT(10, throttles);
	EXPECT_LE(throttles - 1, unthrottles);
	EXPECT_EQ(self->max_rate, read_sysctl(MAX_RATE));
}

TEST_F_TIMEOUT(throttle, can_be_switched_off, 240)
{
	ASSERT_EQ(0, sample_deep_stack(0));
	EXPECT_EQ(0, throttles);
}

TEST_HARNESS_MAIN
