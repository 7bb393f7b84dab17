#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Weigh the stacks that a BPF tool has printed for python3, and the whole ones among them.

A stack is whole if it ends where readelf says that python3 or the dynamic loader begins.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter

ENTRY_CODE = 0x48
# For each tool: a stack with its weight, and an address in that
FORMATS = {
    "bpftrace": (r"^@\[(?P<stack>.*?)\]: (?P<weight>\d+)$", r"^\t([0-9a-f]+) "),
    "offcputime": (r"(?P<stack>.*?)^ +- +python3 \(\d+\)\n +(?P<weight>\d+)$",
                   r" 0x([0-9a-f]{16}) "),
    "perf": (r"^ *(?P<weight>\d+) +offcpu-time: *\n(?P<stack>.*?)^$", r"^\s+([0-9a-f]+)$"),
}


def entry(path: str) -> int:
    header = subprocess.check_output(["readelf", "-h", path], text=True)
    return int(re.findall(r"Entry point address: *(\S+)", header)[0], 16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=FORMATS)
    parser.add_argument("output", type=argparse.FileType(errors="replace"))
    parser.add_argument("loader", type=lambda text: int(text, 16), help="its address")
    args = parser.parse_args()

    python, loader = entry("/usr/bin/python3"), entry("/lib64/ld-linux-x86-64.so.2")
    starts = python, args.loader + loader
    record, address = FORMATS[args.tool]

    total, broken = 0, Counter[str]()
    for match in re.finditer(record, args.output.read(), re.DOTALL | re.MULTILINE):
        frames = re.findall(address, match["stack"], re.MULTILINE)
        total += int(match["weight"])
        if not any(0 <= int(last, 16) - start < ENTRY_CODE
                   for last in frames[-1:] for start in starts):
            broken[f"{len(frames)} frames, to {frames[-2:]}"] += int(match["weight"])
    for end, weight in broken.most_common(5):
        print(f"# {weight} with {end}", file=sys.stderr)
    print(total, total - broken.total())


if __name__ == "__main__":
    main()
