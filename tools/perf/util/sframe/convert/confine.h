/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_SFRAME_CONFINE_H
#define __PERF_SFRAME_CONFINE_H

void sframe_confine(unsigned int request, unsigned int other);

#endif /* __PERF_SFRAME_CONFINE_H */
