#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Count the whole stacks in a recording.

A stack is whole if its last frame is where a thread begins.  readelf says where
that is, so neither our converter nor the kernel's opinion comes into it.
Prints the number of samples, that of whole stacks, and the bytes a sample.
"""

import argparse
import functools
import os
import re
import struct
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

FRAME = re.compile(r"\s+([0-9a-f]+) (.*?) \((/.*?|\[.*?\]|unknown)(?:\+(0x\w+))?\)$")
SEGMENT = re.compile(r"^ *LOAD +(0x\S+) (0x\S+) \S+ (0x\S+)", re.MULTILINE)
# Where the files of another architecture's guest are
SYMFS = os.environ.get("SYMFS", "")
RETURN_COLUMNS = {"X86-64": 16, "AArch64": 30, "S/390": 14}
# The dynamic loader's entry code has no CFI, and is shorter than this.
ENTRY_CODE = 0x48
# Samples in here are left out: the program's memory has gone, or is not mapped yet.
NO_PROGRAM = {"do_exit", "load_elf_binary"}
# Go has no CFI for these.  The last two start the scheduler afresh on a thread's own stack.
GO_BEGINNINGS = re.compile(r"runtime\.(goexit|mstart|rt0_go|clone|mcall|morestack)(\.abi0)?")


class Frame(NamedTuple):
    function: str
    path: str
    offset: int

    @property
    def file(self) -> str:
        return os.path.basename(self.path)

    @property
    def in_kernel(self) -> bool:
        return self.offset >= 1 << 63 or self.path == "[kernel.kallsyms]"


Stack = tuple[Frame, ...]


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          errors="replace", check=False).stdout


def read_stacks(perf: str, data: str, *options: str, every: bool = False) -> list[Stack]:
    """Each sample's frames, innermost first.  The directory has the guest's kallsyms."""
    kallsyms = os.path.join(os.path.dirname(data), "kallsyms")
    text = output(perf, "script", "-i", data, "--force", "--kallsyms", kallsyms, "--no-inline",
                  "-F", "tid,ip,sym,dso,dsoff", *(["--symfs", SYMFS] if SYMFS else []), *options)
    stacks = [tuple(Frame(m[2], m[3], int(m[4] or m[1], 16))
                    for m in map(FRAME.match, sample.split("\n")) if m)
              for sample in text.split("\n\n") if sample.strip()]
    if every:
        return [stack for stack in stacks if stack and not stack[-1].in_kernel]
    return [stack for stack in stacks
            if not any(frame.in_kernel and frame.function in NO_PROGRAM for frame in stack)
            and not (stack and stack[-1].in_kernel and
                     any(frame.function == "bprm_execve" for frame in stack))]


def data_size(data: str) -> int:
    """The bytes of records in a perf.data file, from its header."""
    with open(data, "rb") as file:
        order = "<" if file.read(8) == b"PERFILE2" else ">"
        return int(struct.unpack(f"{order}40xQ", file.read(48))[0])


@functools.cache
def beginnings(path: str) -> list[range]:
    """The offsets of the file's entry point, and of its functions that have no caller."""
    if not path.startswith("/") or not os.path.isfile(SYMFS + path):
        return []
    path = SYMFS + path
    headers = output("readelf", "-hlW", path)
    entry = re.search(r"Entry point address: *(0x\S+)", headers)
    found = []
    if entry and (re.search("INTERP|EXEC \\(|Position-Ind", headers) or
                  re.search("/ld(-|64)|musl", path)):
        found.append(range(int(entry[1], 16), int(entry[1], 16) + ENTRY_CODE))

    column = next((nr for name, nr in RETURN_COLUMNS.items() if name in headers), None)
    no_caller: set[str] = set()
    for record in output("readelf", "--debug-dump=frames,no-follow-links", path).split("\n\n"):
        function = re.search(r"FDE cie=(\S+) pc=(\w+)\.\.(\w+)", record)
        undefined = f"DW_CFA_undefined: r{column}" in record
        if "Contents of the " in record:
            # A CIE is named by its offset in its own section.
            no_caller.clear()
        elif function and (undefined or function[1] in no_caller):
            found.append(range(int(function[2], 16), int(function[3], 16) + 1))
        elif undefined:
            no_caller.add(record.split()[0])

    segments = [[int(number, 16) for number in fields] for fields in SEGMENT.findall(headers)]
    return [range(addresses.start - start + offset, addresses.stop - start + offset)
            for addresses in found for offset, start, size in segments
            if start <= addresses.start < start + size]


def is_whole(stack: Stack) -> bool:
    # What perf thinks of it does not count.
    frames = [frame for frame in stack if frame.path != "[perf]"]
    if len(frames) > 1 and frames[-2].function.startswith("ret_from_fork") and \
            "clone" in frames[-1].function:
        return True
    return bool(frames) and (bool(GO_BEGINNINGS.fullmatch(frames[-1].function)) or any(
        frames[-1].offset in offsets for offsets in beginnings(frames[-1].path)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true",
                        help="count each sample that has a user stack, and no other")
    parser.add_argument("perf", help="the perf to read it with")
    parser.add_argument("data", help="the recording")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for perf script")
    args = parser.parse_args()

    stacks = read_stacks(args.perf, args.data, *args.options, every=args.all)
    broken = [stack for stack in stacks if not is_whole(stack)]
    ends = Counter(" < ".join(f"{frame.function} ({frame.file})" for frame in stack[-3:])
                   for stack in broken)
    for end, count in ends.most_common(8):
        print(f"# {count} end with {ascii(end)}", file=sys.stderr)
    print(len(stacks), len(stacks) - len(broken), data_size(args.data) // max(len(stacks), 1))
    return 0


if __name__ == "__main__":
    sys.exit(main())
