# SPDX-License-Identifier: GPL-2.0

obj-y += lookup.o
obj-y += registered.o
