/* SPDX-License-Identifier: GPL-2.0 */
/* The code that tables_test takes its samples in. */
#ifndef SELFTESTS_UNWIND_TABLES_H
#define SELFTESTS_UNWIND_TABLES_H

/* tables_lib.c */
void tables_call(void (*callback)(void *));

/* tables_x86_64.S */
void frame_at_sp(unsigned long sp, unsigned long fp);
void frame_at_fp(unsigned long sp, unsigned long fp);
void frame_without_rule(unsigned long sp, unsigned long fp);
void frame_at_sp_pc(void);
void frame_at_fp_pc(void);
void frame_without_rule_pc(void);

#endif /* SELFTESTS_UNWIND_TABLES_H */
