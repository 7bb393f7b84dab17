// SPDX-License-Identifier: GPL-2.0
/* See tracefs.h. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tracefs.h"

static const char *next_line(const char *line)
{
	const char *newline = strchr(line, '\n');

	return newline ? newline + 1 : line + strlen(line);
}

/* @heading is the line "comm-tid [cpu] ...: <user stack unwind>". */
static int parse_part(const char *heading, const char *cookie, struct trace *trace)
{
	const char *line = next_line(heading), *first = strstr(cookie, " first=");
	struct stack *stack = &trace->stack;
	unsigned int nr_before = first ? atoi(first + strlen(" first=")) : 0;

	if (!nr_before) {
		trace->nr_stacks++;
		stack->nr = 0;
	}
	/* The name, which can have a dash of its own, is padded to 16 columns. */
	if (sscanf(heading, "%*16c-%u", &stack->tid) != 1 ||
	    sscanf(cookie, "cookie=%llx end=", &stack->cookie) != 1)
		return -EBADMSG;

	for (line = next_line(line); !strncmp(line, " => ", 4); line = next_line(line)) {
		const char *address = next_line(line) - strlen("<0123456789abcdef>\n");

		if (stack->nr == MAX_DEPTH)
			return -EBADMSG;
		if (address > line && *address == '<')
			stack->ips[stack->nr++] = strtoull(address + 1, NULL, 16);
	}
	return 0;
}

static void copy_line(char *to, size_t size, const char *line)
{
	snprintf(to, size, "%.*s", (int)(next_line(line) - line), line);
}

int trace_read(const char *dir, struct trace *trace)
{
	const char *pos, *cookie;
	char line[256];
	int err = 0;

	free(trace->text);
	memset(trace, 0, sizeof(*trace));
	trace->text = read_string(dir, "trace");
	if (!trace->text)
		return -errno;

	for (pos = trace->text; !err && *pos; pos = next_line(pos)) {
		copy_line(line, sizeof(line), pos);
		cookie = strstr(line, ": cookie=");
		if (cookie && trace->nr_cookies < MAX_COOKIES)
			trace->cookies[trace->nr_cookies] = strtoull(cookie + 9, NULL, 16);
		trace->nr_cookies += !!cookie;
		if (strstr(line, ": <user stack unwind>\n")) {
			copy_line(line, sizeof(line), next_line(pos));
			err = parse_part(pos, line, trace);
			if (err)
				printf("# cannot parse: %.300s\n", pos);
		}
	}
	return err;
}

int trace_count(const struct trace *trace, const char *needle)
{
	const char *pos;
	int count = 0;

	for (pos = trace->text; (pos = strstr(pos, needle)); pos += strlen(needle))
		count++;
	return count;
}
