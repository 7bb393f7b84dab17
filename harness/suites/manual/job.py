#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The manual's job: computes and sleeps in turn, a few times or "forever"."""

import itertools
import sys
import time

for _ in itertools.count() if "forever" in sys.argv else range(5):
    until = time.process_time() + 0.1
    while time.process_time() < until:
        sum(range(1000))
    time.sleep(0.2)
