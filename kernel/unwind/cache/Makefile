# SPDX-License-Identifier: GPL-2.0

obj-y += cache.o
obj-y += entry.o
obj-y += fastpath.o
obj-y += free.o
obj-y += idle.o
obj-y += region.o
obj-y += resize.o
obj-y += set.o
obj-y += share.o
obj-y += table.o
