#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Weigh the stacks that a BPF tool has printed for python3, and the whole ones among them.

These tools print bare addresses.  The outermost frame is in python3 or in the dynamic loader.
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "lib"))
from stacks import frame_at, is_whole  # noqa: E402

PYTHON, LOADER = "/usr/bin/python3", "/lib64/ld-linux-x86-64.so.2"
# For each tool, two patterns: one for a stack with its weight, one for an address in a stack.
FORMATS = {
    "bpftrace": (r"^@\[(?P<stack>.*?)\]: (?P<weight>\d+)$", r"^\t([0-9a-f]+) "),
    "offcputime": (r"(?P<stack>.*?)^ +- +python3 \(\d+\)\n +(?P<weight>\d+)$",
                   r" 0x([0-9a-f]{16}) "),
    "perf": (r"^ *(?P<weight>\d+) +offcpu-time: *\n(?P<stack>.*?)^$", r"^\s+([0-9a-f]+)$"),
    "sample": (r"^\d+ (?P<weight>\d+) \w+(?P<stack>[^\n]*)$", r" ([0-9a-f]+)"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=FORMATS)
    parser.add_argument("output", type=argparse.FileType(errors="replace"))
    parser.add_argument("loader", type=lambda text: int(text, 16), help="the loader's address")
    args = parser.parse_args()


    record, address = FORMATS[args.tool]

    total, broken = 0, Counter[str]()
    for match in re.finditer(record, args.output.read(), re.DOTALL | re.MULTILINE):
        frames = re.findall(address, match["stack"], re.MULTILINE)
        total += int(match["weight"])
        stack = tuple(frame_at(LOADER, ip - args.loader) if ip >= args.loader else
                      frame_at(PYTHON, ip) for ip in (int(frame, 16) for frame in frames))
        if not is_whole(stack):
            broken[f"{len(frames)} frames, to {frames[-2:]}"] += int(match["weight"])
    for end, weight in broken.most_common(5):
        print(f"# {weight} with {end}", file=sys.stderr)
    print(total, total - broken.total())


if __name__ == "__main__":
    main()
