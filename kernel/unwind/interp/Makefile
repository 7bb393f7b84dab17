# SPDX-License-Identifier: GPL-2.0

obj-y += queue.o
obj-y += memory.o
obj-y += function.o
obj-y += chain.o
obj-y += process.o
obj-y += layout.o
obj-y += thread.o
