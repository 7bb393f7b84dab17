/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#define MAX_FRAMES	1024

void ours_prepare(void);
int ours_walk(void **ips);

#endif /* BENCH_PEERS_H */
