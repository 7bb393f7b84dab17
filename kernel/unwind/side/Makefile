# SPDX-License-Identifier: GPL-2.0

obj-y += table.o
obj-y += store.o
obj-y += scope.o
obj-y += request.o
obj-y += open.o
obj-y += wait.o
obj-y += answer.o
obj-y += pseudo.o
obj-y += parts.o
obj-y += proxy.o
obj-y += search.o
obj-y += mmap.o
obj-y += lookup.o
obj-y += ioctl.o
obj-y += range.o
