# SPDX-License-Identifier: GPL-2.0

obj-y += extend.o
obj-y += immediate.o
obj-y += reader.o
