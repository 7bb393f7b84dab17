# SPDX-License-Identifier: GPL-2.0

obj-y += block.o
obj-y += request.o
obj-y += map.o
obj-y += frames.o
