# SPDX-License-Identifier: GPL-2.0
userprogs-always-y += jit

userccflags += -I usr/include -Wa,--gsframe
