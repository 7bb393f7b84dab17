# SPDX-License-Identifier: GPL-2.0

obj-y += elf.o
obj-y += sframe.o
obj-y += tables.o
