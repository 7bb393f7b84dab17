# SPDX-License-Identifier: GPL-2.0

obj-y += collect.o
obj-y += reader.o
obj-y += task_call.o
obj-$(CONFIG_PROC_FS) += proc.o
