#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Sleep for so many seconds in all, under C stacks of several depths."""

import sys
import time


def sleep_under(depth: int) -> int:
    if not depth:
        time.sleep(0.05)
        return 0
    return sum(map(sleep_under, [depth - 1]))


for turn in range(20 * int(sys.argv[1])):
    sleep_under(turn % 12)
