// SPDX-License-Identifier: GPL-2.0
/* Loads the formats of ftrace's events, and reads the fields of a record by its format. */
#include "formats.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

static struct tep_handle *set_host_abi(struct tep_handle *tep)
{
	if (!tep)
		return NULL;
	/* Only 64-bit kernels have deferred user stacks. */
	tep_set_long_size(tep, sizeof(u64));
	tep_set_file_bigendian(tep, host_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	return tep;
}

static void load_enabled_events(struct tep_handle *tep, struct tracefs_instance *instance)
{
	char *enabled = tracefs_instance_file_read(instance, "set_event", NULL);
	char *name, *rest = enabled;

	while ((name = strsep(&rest, "\n"))) {
		const char *system = strsep(&name, ":");
		char *format = name ? tracefs_event_file_read(NULL, system, name, "format", NULL) :
				      NULL;

		/* If the print format cannot be parsed, libtraceevent prints the raw fields. */
		if (format)
			tep_parse_event(tep, format, strlen(format), system);
		free(format);
	}
	free(enabled);
}

static bool has_all_formats(struct tep_handle *tep, const struct ftrace_records *records)
{
	for (size_t i = 0; i < records->nr; i++) {
		if (!tep_find_event(tep, tep_read_number(tep, records->all[i]->data, sizeof(u16))))
			return false;
	}
	return true;
}

/* libtracefs stops reading saved_cmdlines at the first task name with a newline in it. */
static void load_all_comms(struct tep_handle *tep)
{
	char *text = tracefs_instance_file_read(NULL, "saved_cmdlines", NULL);
	char *line, *comm, *rest = text;

	while ((line = strsep(&rest, "\n"))) {
		long pid = strtol(line, &comm, 10);

		if (pid > 0 && *comm == ' ')
			tep_register_comm(tep, comm + 1, pid);
	}
	free(text);
}

/**
 * ftrace_formats__load - load what libtraceevent needs to print some records
 * @instance: The instance that the records came from.  Its probes must still exist.
 * @records: The records.
 *
 * That is the events' formats, and the names of tasks and of kernel functions.  The kernel has
 * thousands of formats, so all are loaded only if a record's event is no longer enabled.
 *
 * Return: A handle for the caller to tep_free(), or NULL.
 */
struct tep_handle *ftrace_formats__load(struct tracefs_instance *instance,
					const struct ftrace_records *records)
{
	static const char * const systems[] = { "ftrace", NULL };
	struct tep_handle *tep = set_host_abi(tracefs_local_events_system(NULL, systems));

	if (!tep)
		return NULL;
	load_enabled_events(tep, instance);
	if (!has_all_formats(tep, records)) {
		tep_free(tep);
		tep = set_host_abi(tracefs_local_events(NULL));
	}
	if (tep)
		load_all_comms(tep);
	return tep;
}

/**
 * ftrace_record__to_tep - describe a record to libtraceevent
 * @record: The record.
 *
 * Return: A description that points into @record.
 */
struct tep_record ftrace_record__to_tep(struct ftrace_record *record)
{
	return (struct tep_record){
		.ts = record->time,
		.cpu = record->cpu,
		.size = record->size,
		.data = record->data,
	};
}

/**
 * ftrace_record__event - find the format of a record
 * @tep: From ftrace_formats__load().
 * @record: The record.
 *
 * Return: The format, or NULL if the kernel no longer has the event.
 */
struct tep_event *ftrace_record__event(struct tep_handle *tep, struct ftrace_record *record)
{
	struct tep_record raw = ftrace_record__to_tep(record);

	return tep_find_event_by_record(tep, &raw);
}

/**
 * ftrace_record__number - read an integer field
 * @event: The record's format.  For a common field, any format will do.
 * @record: The record.
 * @name: The field's name.
 *
 * Return: The value, or 0 if the format lacks the field or the record is too short for it.
 */
u64 ftrace_record__number(struct tep_event *event, const struct ftrace_record *record,
			  const char *name)
{
	struct tep_format_field *field = tep_find_any_field(event, name);

	if (!field || (u32)(field->offset + field->size) > record->size)
		return 0;
	return tep_read_number(event->tep, record->data + field->offset, field->size);
}

/**
 * ftrace_record__array - find the data of a __data_loc field
 * @event: The record's format.
 * @record: The record.
 * @name: The field's name.
 * @size: The size of one element.
 * @nr: Receives the number of elements, which is 0 if they would lie outside the record.
 *
 * Return: The first element, which need not be aligned.
 */
const char *ftrace_record__array(struct tep_event *event, const struct ftrace_record *record,
				 const char *name, size_t size, size_t *nr)
{
	u32 loc = ftrace_record__number(event, record, name);
	u32 offset = loc & 0xffff, len = loc >> 16;

	if (offset + len > record->size)
		offset = 0, len = 0;
	*nr = len / size;
	return record->data + offset;
}
