# SPDX-License-Identifier: GPL-2.0

obj-y += end_name.o
obj-y += stats.o
obj-y += access/
obj-y += tables/
obj-y += walk/
obj-y += registry/
obj-$(CONFIG_UNWIND_USER_PRCTL) += registered/
obj-$(CONFIG_UNWIND_USER_CACHE) += cache/
obj-$(CONFIG_UNWIND_USER_REMOTE) += remote/
obj-$(CONFIG_UNWIND_USER_SIDE_TABLES) += side/
obj-$(CONFIG_UNWIND_USER_ATOMIC) += atomic/
obj-$(CONFIG_UNWIND_USER_INTERP) += interp/
obj-$(CONFIG_UNWIND_USER_GENERATED) += generated/
