// SPDX-License-Identifier: GPL-2.0
/* The counters in /sys/kernel/unwind_user. */
#include <linux/init.h>
#include <linux/kobject.h>
#include <linux/sysfs.h>
#include <linux/unwind_walk.h>

#include "stats.h"

DEFINE_PER_CPU(unsigned long, unwind_stats[UNWIND_NR_STATS]);

unsigned long unwind_stat_total(unsigned int stat)
{
	unsigned long total = 0;
	int cpu;

	/* Other CPUs go on counting, so the sum may be a little behind. */
	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu(unwind_stats[stat], cpu));
	return total;
}

static struct kobj_attribute attributes[UNWIND_NR_STATS];

static ssize_t stat_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%lu\n", unwind_stat_total(attr - attributes));
}

static int __init unwind_stats_init(void)
{
	static char names[UNWIND_NR_STATS][24] = {
		[UNWIND_STAT_REQUESTS]	= "requests",
		[UNWIND_STAT_REFUSALS]	= "refusals",
		[UNWIND_STAT_GUESSED]	= "guessed",
		[UNWIND_STAT_COLLECTED]	= "collected",
		[UNWIND_STAT_SEARCHES]	= "searches",
		[UNWIND_STAT_IMMEDIATE]	= "immediate",
		[UNWIND_STAT_SHORTCUTS]	= "shortcuts",
		[UNWIND_STAT_WALKS]	= "walks",
	};
	static struct attribute *list[UNWIND_NR_STATS + 1];
	static const struct attribute_group group = { .name = "unwind_user", .attrs = list };
	unsigned int i;

	for (i = 0; i < UNWIND_NR_STATS; i++) {
		if (i > UNWIND_STAT_WALKS)
			snprintf(names[i], sizeof(names[i]), "end_%s",
				 unwind_user_end_name(i - UNWIND_STAT_WALKS));
		list[i] = &attributes[i].attr;
		sysfs_attr_init(list[i]);
		list[i]->name = names[i];
		/* The counters would tell one user what another is tracing. */
		list[i]->mode = 0400;
		attributes[i].show = stat_show;
	}
	return sysfs_create_group(kernel_kobj, &group);
}
subsys_initcall(unwind_stats_init);
