#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: perf script -F trace:trace,stackend,ip | judge.py NM PROGRAM

Judges a recording of syscalls.c.  Prints how many of its counted calls were sampled, how many
marked calls have a wrong stack, and how many samples of any call have no stack.

The names come from nm, since perf has none for a process whose fork record was lost.
"""

import bisect
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "lib"))
from stacks import LABELS, Frame, frame_at, is_whole, output  # noqa: E402

NM, PROGRAM = sys.argv[1], str(Path(sys.argv[2]).resolve())
SYMBOLS = [(int(start, 16), name)
           for start, name in re.findall(r"(?m)^(\w+) [tTW] (.*)$", output(NM, "-n", PROGRAM))]
EVENT = re.compile(r" *NR (-?\d+) \(.*, (\w+)\)(.*)")


@functools.cache
def frame(text: str) -> Frame:
    address = int(text.split()[0], 16)
    index = bisect.bisect_left(SYMBOLS, (address, ""))
    # perf gives its labels addresses below the program's.
    if not index:
        return Frame("label", LABELS, address)
    return frame_at(PROGRAM, address, SYMBOLS[index - 1][1])


def samples() -> Iterator[tuple[str, str, list[Frame]]]:
    """For each sample: the call's mark or "", how perf says that the stack ended, and the stack."""
    sample: tuple[str, str, list[Frame]] | None = None
    for line in sys.stdin:
        if line.startswith("\t") and sample:
            sample[2].append(frame(line))
        elif event := EVENT.match(line):
            if sample:
                yield sample
            marked = re.fullmatch(f"abc[de]{int(event[1]):03x}.{{6}}", event[2])
            sample = event[2] if marked else "", event[3].strip(), []
    if sample:
        yield sample


@functools.cache
def is_right(path: str, stack: tuple[Frame, ...]) -> bool:
    expected = ["leaf", *(f"digit{digit}" for digit in reversed(path)), "marked"]
    return [frame.function for frame in stack[:len(expected)]] == expected and is_whole(stack)


def main() -> None:
    counted = wrong = missing = 0
    for mark, end, stack in samples():
        if all(frame.path == LABELS for frame in stack):
            missing += 1
        elif mark and (end != "outermost" or not is_right(mark[7:], tuple(stack))):
            wrong += 1
            if wrong <= 5:
                print(f"# {mark}, {end}:", *(frame.function for frame in stack), file=sys.stderr)
        counted += mark.startswith("abcd")
    print(counted, wrong, missing)


if __name__ == "__main__":
    main()
