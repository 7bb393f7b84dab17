# SPDX-License-Identifier: GPL-2.0
"""A system call at which the interpreter itself says what the Python stack is.

mark() logs the stack under a new number, and on the same line passes that number to lseek().
"""

import itertools
import os
import sys

MARK_FD = 900
LOG_FD = 901

numbers = itertools.count(1)
# The frames of the interpreter that has started this one, if this is a subinterpreter
outer = []


def start(log):
    os.dup2(os.open(os.devnull, os.O_RDONLY), MARK_FD)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), LOG_FD)


def describe(frame):
    frames = []
    while frame:
        frames.append((frame.f_code.co_qualname, frame.f_code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    return frames + outer


def note(frame):
    number = os.getpid() << 32 | next(numbers)
    os.write(LOG_FD, f"{number} {describe(frame)!a}\n".encode())
    return number


def mark():
    os.lseek(MARK_FD, note(sys._getframe()), os.SEEK_SET)
