// SPDX-License-Identifier: GPL-2.0
/*
 * The tracefs file user_interp_frames.  A process that has a name queue writes 1 to it, so that
 * the instance records interpreter frames too.  Other processes cannot turn this on: the frames
 * come from the traced task's memory, and access to tracefs gives no right to read that memory.
 */
#include <linux/tracefs.h>
#include <linux/unwind_interp.h>

#include "trace_unwind.h"

static ssize_t interp_frames_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	struct trace_unwind *unwind = trace_unwind_of(file->private_data);

	return simple_read_from_buffer(buf, size, pos,
				       unwind && READ_ONCE(unwind->name_queue) ? "1\n" : "0\n", 2);
}

static ssize_t interp_frames_write(struct file *file, const char __user *buf, size_t size,
				   loff_t *pos)
{
	struct trace_array *tr = file->private_data;
	u64 queue;
	bool on;
	int err;

	err = kstrtobool_from_user(buf, size, &on);
	if (err)
		return err;
	queue = on ? unwind_interp_own_queue() : 0;
	if (on && !queue)
		return -ENOENT;
	err = trace_unwind_prepare(tr);
	if (err)
		return err;
	trace_unwind_set_name_queue(trace_unwind_of(tr), queue);
	return size;
}

static const struct file_operations interp_frames_fops = {
	.open		= tracing_open_generic_tr,
	.read		= interp_frames_read,
	.write		= interp_frames_write,
	.llseek		= generic_file_llseek,
	.release	= tracing_release_generic_tr,
};

/**
 * trace_unwind_create_interp_file - add user_interp_frames to an instance
 * @tr: The instance.
 * @dir: Its directory.
 *
 * Context: May sleep.
 */
void trace_unwind_create_interp_file(struct trace_array *tr, struct dentry *dir)
{
	trace_create_file("user_interp_frames", TRACE_MODE_WRITE, dir, tr, &interp_frames_fops);
}
