# SPDX-License-Identifier: GPL-2.0

obj-y += cache.o
obj-y += entry.o
obj-y += fastpath.o
obj-y += idle.o
obj-y += resize.o
obj-y += table.o
