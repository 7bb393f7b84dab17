# SPDX-License-Identifier: GPL-2.0

# Tracing a function in these files would ask for a stack from within a request.
CFLAGS_REMOVE_deliver.o = $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_exit.o = $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_request.o = $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_shortcut.o = $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_tracer.o = $(CC_FLAGS_FTRACE)

obj-y += buffer.o
obj-y += cookie.o
obj-y += cputime.o
obj-y += deliver.o
obj-y += exit.o
obj-y += request.o
obj-y += tracer.o
obj-$(CONFIG_UNWIND_USER_CACHE) += shortcut.o
obj-$(CONFIG_UNWIND_USER_KUNIT_TEST) += registry_test.o
