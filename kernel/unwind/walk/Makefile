# SPDX-License-Identifier: GPL-2.0

obj-y += apply.o
obj-y += code.o
obj-y += stack_base.o
obj-y += step.o
obj-y += walk.o
obj-$(CONFIG_UNWIND_USER_CACHE) += from_cache.o
obj-$(CONFIG_UPROBES) += uprobe.o
