/* SPDX-License-Identifier: GPL-2.0 */
/* The code that tables_test takes its samples in. */
#ifndef SELFTESTS_UNWIND_TABLES_H
#define SELFTESTS_UNWIND_TABLES_H

/* Defined in tables_lib.c. */
void tables_call(void (*callback)(void *));

/* Defined in tables.S. */
void frame_at_sp(unsigned long sp, unsigned long fp);
void frame_at_fp(unsigned long sp, unsigned long fp);
void frame_without_rule(unsigned long sp, unsigned long fp);
void frame_at_sp_pc(void);
void frame_at_fp_pc(void);
void frame_without_rule_pc(void);
void frame_at_sp_return(void);
void frame_at_fp_return(void);
void frame_without_rule_return(void);

#endif /* SELFTESTS_UNWIND_TABLES_H */
