# SPDX-License-Identifier: GPL-2.0
"""Usage: their-tests.py LOG MARKS FOLDER

Runs some of CPython's own tests from FOLDER, until there have been so many marks.  Those are made
wherever a timer or a garbage collection interrupts.  Whether the tests pass does not matter.
"""

import gc
import io
import signal
import sys
import unittest

import marks

MODULES = ["test_generators", "test_coroutines", "test_asyncgen", "test_yield_from", "test_scope",
           "test_contextlib", "test_class", "test_patma", "test_except_star", "test_fractions",
           "test_dataclasses", "test_textwrap"]
left = int(sys.argv[2])
busy = False


def interrupt(*_):
    global busy, left
    # The tests recurse until that fails, and a mark needs a few frames.
    if left and not busy and len(marks.describe(sys._getframe())) < 300:
        busy = True
        marks.mark()
        left -= 1
        busy = False


def load():
    suites = []
    for name in MODULES:
        try:
            suites.append(unittest.defaultTestLoader.loadTestsFromModule(__import__(name)))
        except (ImportError, SyntaxError):
            pass
    assert len(suites) >= 8, f"only {len(suites)} modules could be loaded"
    return suites


def main():
    sys.path.append(sys.argv[3])
    marks.start(sys.argv[1])
    load()
    gc.callbacks.append(interrupt)
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, 0.004, 0.004)
    while left:
        for suite in load():
            if left:
                unittest.TextTestRunner(io.StringIO()).run(suite)
    signal.setitimer(signal.ITIMER_PROF, 0)


main()
