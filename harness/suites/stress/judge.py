#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Print how many stacks in the files go through subject.c's ladder, and how many are wrong.

Only the frames before the first that is outside the program are judged, since no guess
has led to those.
"""

import bisect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

CALLERS = {"rung0": {"rung4", "climb"}, **{f"rung{n + 1}": {f"rung{n}"} for n in range(4)}}
KERNEL = 1 << 63


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def stacks(path: Path) -> Iterator[list[int]]:
    if path.suffix == ".data":
        # Unlike perf's names, addresses do not depend on records that were lost.
        parts = output("perf", "script", "--force", "--no-inline", "-F", "tid,ip,stackend",
                       "-i", str(path)).split("\n\n")
        pattern = r"(?m)^\t *([0-9a-f]+)"
    elif path.suffix == ".trace":
        parts = [part for part in path.read_text().split("<user stack unwind>")[1:]
                 if " first=" not in part]
        pattern = r"(?m)^ => .*<([0-9a-f]{16})>"
    else:
        parts, pattern = path.read_text().splitlines(), r"(?:0x)?([0-9a-f]+)"
    for part in parts:
        yield [ip for word in re.findall(pattern, part) if (ip := int(word, 16)) < KERNEL]


def main() -> None:
    functions = sorted((int(start, 16), int(size, 16), name) for start, size, name in
                       re.findall(r"(?m)^(\w+) (\w+) [tT] (\w+)$", output("nm", "-S", "subject")))
    judged = wrong = 0
    for path in map(Path, sys.argv[1:]):
        for stack in stacks(path):
            names: list[str] = []
            for ip in stack:
                ip -= bool(names)
                start, size, name = functions[bisect.bisect(functions, (ip + 1,)) - 1]
                if not 0 <= ip - start < size:
                    break
                names.append(name)
            judged += any(name in CALLERS for name in names[:-1])
            if any(caller not in CALLERS.get(name, {caller})
                   for name, caller in zip(names, names[1:])):
                wrong += 1
                print("#", path, *names, file=sys.stderr)
    print(judged, wrong)


if __name__ == "__main__":
    main()
