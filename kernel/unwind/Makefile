# SPDX-License-Identifier: GPL-2.0

# A traced function in here would ask for a stack from within a request.
CFLAGS_REMOVE_deferred.o = $(CC_FLAGS_FTRACE)

obj-y := buffer.o deferred.o elf.o file.o range.o reader.o sframe.o start.o stats.o walk.o
obj-y += side.o side_answer.o side_loan.o side_open.o side_request.o side_scope.o
obj-y += side_range.o side_store.o side_supplier.o side_table.o side_wait.o
obj-y += cache.o cache_idle.o cookie.o cputime.o fetch.o mapping.o outside.o pin.o skim.o wait.o
obj-$(CONFIG_UNWIND_USER_NOW) += hold.o now.o
obj-$(CONFIG_PROC_FS) += proc.o
obj-$(CONFIG_UPROBES) += uprobe.o
obj-$(CONFIG_UNWIND_USER_KUNIT_TEST) += deferred_test.o
