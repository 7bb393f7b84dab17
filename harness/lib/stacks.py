#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The harness's one definition of a whole stack, and a command that counts such stacks.

A stack is whole if its outermost frame is where a thread begins, and the tool that printed
it has marked it neither as guessed nor as cut.  readelf says where threads begin, so the
kernel's and perf's opinion can count against a stack but never for it.

The command prints five numbers: the samples; the whole stacks; the stacks that reach a
thread's entry by a frame-pointer guess; the stacks that are not whole and for which explain()
has no reason, guessed ones included; and the bytes a sample.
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
# The root of the guest's files, if the guest is of another architecture
SYMFS = os.environ.get("SYMFS", "")
# For each machine that readelf names, the DWARF column of the return address
RETURN_COLUMNS = {"X86-64": 16, "AArch64": 30, "S/390": 14}
# The most bytes that a program's entry code takes, which are Free Pascal's.  Neither that code nor
# the dynamic loader's has CFI that marks it as outermost.
ENTRY_CODE = 0x49
# Samples in these kernel functions are left out, because the program's memory has gone or is not
# mapped yet.
NO_PROGRAM = {"do_exit", "load_elf_binary"}
# Go's threads and goroutines begin in these functions, which its CFI does not mark as outermost.
# mcall() and morestack() start the scheduler afresh on the thread's own stack.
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


# Innermost frame first.  perf ends a guessed or cut stack with a label, a frame in this "file".
Stack = tuple[Frame, ...]
LABELS = "[perf]"
GUESSED = Frame("[guessed]", LABELS, 0)


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          errors="replace", check=False).stdout


def parse_stacks(text: str) -> list[Stack]:
    """Parse the output of "perf script -F tid,ip,sym,dso,dsoff"."""
    return [tuple(Frame(m[2], m[3], int(m[4] or m[1], 16))
                  for m in map(FRAME.match, sample.split("\n")) if m)
            for sample in text.split("\n\n") if sample.strip()]


def read_stacks(perf: str, data: str, *options: str, every: bool = False) -> list[Stack]:
    """Each sample's stack.  Kernel frames are named by the file "kallsyms" beside the recording.

    With every, returns exactly the samples that have a user stack.
    """
    kallsyms = os.path.join(os.path.dirname(data), "kallsyms")
    if not os.path.exists(kallsyms):
        kallsyms = os.devnull
    text = output(perf, "script", "-i", data, "--force", "--kallsyms", kallsyms, "--no-inline",
                  "-F", "tid,ip,sym,dso,dsoff", *(["--symfs", SYMFS] if SYMFS else []), *options)
    stacks = parse_stacks(text)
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
def load_segments(path: str) -> list[list[int]]:
    """The file offset, address and size of each of the file's loadable segments."""
    return [[int(number, 16) for number in fields]
            for fields in SEGMENT.findall(output("readelf", "-lW", path))]


def frame_at(path: str, address: int, function: str = "[unknown]") -> Frame:
    """The frame for an address as the linker assigned it, for tools that print no offsets."""
    for offset, start, size in load_segments(path):
        if start <= address < start + size:
            return Frame(function, path, address - start + offset)
    return Frame(function, "unknown", address)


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

    segments = load_segments(path)
    return [range(addresses.start - start + offset, addresses.stop - start + offset)
            for addresses in found for offset, start, size in segments
            if start <= addresses.start < start + size]


def reaches_entry(stack: Stack) -> bool:
    """Whether the outermost frame is where a thread begins, however the walk got there."""
    frames = [frame for frame in stack if frame.path != LABELS]
    # A new thread that has not run yet is still at the end of its parent's clone().
    if len(frames) > 1 and frames[-2].function.startswith("ret_from_fork") and \
            "clone" in frames[-1].function:
        return True
    return bool(frames) and (bool(GO_BEGINNINGS.fullmatch(frames[-1].function)) or any(
        frames[-1].offset in offsets for offsets in beginnings(frames[-1].path)))


def is_whole(stack: Stack) -> bool:
    return reaches_entry(stack) and not any(frame.path == LABELS for frame in stack)


def is_guessed(stack: Stack) -> bool:
    return reaches_entry(stack) and stack[-1].function == GUESSED.function


def explain(stack: Stack) -> str:
    """Why a correct system can give this stack, which is not whole; or "" if it cannot."""
    user = [frame for frame in stack if not frame.in_kernel and frame.path != LABELS]
    if user and re.fullmatch(r"_*clone3?", user[0].function) and len(user) == 1:
        return "glibc has no CFI for the instructions around clone()'s system call"
    return ""


def with_names(stacks: list[Stack], original: str) -> list[Stack]:
    """Name the frames at which Go's threads begin, in the program ORIGINAL-stripped."""
    symbols = re.findall(r"(?m)^(\w+) (\w+) [tT] (.*)$", output("nm", "-S", original))
    entries = [(frame_at(original, int(start, 16)).offset, int(size, 16), name)
               for start, size, name in symbols if GO_BEGINNINGS.fullmatch(name)]

    def named(frame: Frame) -> Frame:
        return next((frame._replace(function=name) for start, size, name in entries
                     if frame.file == f"{os.path.basename(original)}-stripped" and
                     0 <= frame.offset - start <= size), frame)

    return [tuple(map(named, stack)) for stack in stacks]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true",
                        help="count each sample that has a user stack, and no other")
    parser.add_argument("--perf", default="perf", help="the perf that reads the recording")
    parser.add_argument("--text", action="store_true",
                        help="the file is the output of perf script -F tid,ip,sym,dso,dsoff")
    parser.add_argument("--names-from", metavar="FILE",
                        help="the unstripped original of a stripped program")
    parser.add_argument("--through", metavar="PATTERN",
                        help="count only the stacks that have a function whose name matches")
    parser.add_argument("data", help="the recording")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for perf script")
    args = parser.parse_args()

    if args.text:
        with open(args.data, errors="replace") as text:
            stacks, size = parse_stacks(text.read()), 0
    else:
        stacks = read_stacks(args.perf, args.data, *args.options, every=args.all)
        size = data_size(args.data)
    if args.names_from:
        stacks = with_names(stacks, args.names_from)
    if args.through:
        stacks = [stack for stack in stacks
                  if any(re.search(args.through, frame.function) for frame in stack)]
    broken = [stack for stack in stacks if not is_whole(stack)]
    unexplained = [stack for stack in broken if not explain(stack)]
    for reason, count in Counter(filter(None, map(explain, broken))).items():
        print(f"# {count} not whole: {reason}", file=sys.stderr)
    ends = Counter(" < ".join(f"{frame.function} ({frame.file})" for frame in stack[-4:])
                   for stack in unexplained)
    for end, count in ends.most_common(8):
        print(f"# {count} end with {ascii(end)}", file=sys.stderr)
    print(len(stacks), len(stacks) - len(broken), sum(map(is_guessed, broken)), len(unexplained),
          size // max(len(stacks), 1))
    return 0


if __name__ == "__main__":
    sys.exit(main())
