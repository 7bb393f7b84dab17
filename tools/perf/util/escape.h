/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_ESCAPE_H
#define __PERF_ESCAPE_H

#include <stdio.h>

/**
 * fputs_escaped - print text that a traced program may have chosen
 * @text: The text, which may contain control characters.
 * @fp: The stream.  Every byte other than printable ASCII is written as an octal escape, so
 *	the text stays on one line and cannot control a terminal.
 */
static inline void fputs_escaped(const char *text, FILE *fp)
{
	for (const unsigned char *c = (const void *)text; *c; c++) {
		if (*c >= ' ' && *c <= '~')
			fputc(*c, fp);
		else
			fprintf(fp, "\\%03o", *c);
	}
}

#endif /* __PERF_ESCAPE_H */
