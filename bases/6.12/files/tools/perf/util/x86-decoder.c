// SPDX-License-Identifier: GPL-2.0
/* The x86 instruction decoder, for a build that lacks the Intel PT decoder and its copy. */
#include <linux/kernel.h>

#include "../../arch/x86/include/asm/insn.h"
#include "../../arch/x86/lib/inat.c"
#include "../../arch/x86/lib/insn.c"
