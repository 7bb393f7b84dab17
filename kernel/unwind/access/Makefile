# SPDX-License-Identifier: GPL-2.0

obj-y += allowance.o
obj-y += file.o
obj-y += mapping.o
obj-y += readahead.o
obj-y += readahead_worker.o
obj-y += reader.o
obj-y += wait.o
