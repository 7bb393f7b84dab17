#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the stacks of a recording with what the interpreter has logged; see marks.py."""

import argparse
import ast
import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "lib"))
from stacks import FRAME, LABELS, SYMFS, Frame, Stack, is_whole, output  # noqa: E402

NUMBER = re.compile(r"offset: (0x\w+)")
LOOP = re.compile(r"_PyEval_EvalFrameDefault|execute_ex|.*@0x")


def escaped(text: str) -> str:
    return "".join(char if unicodedata.category(char) not in ("Cc", "Cs") else
                   "".join(f"\\{byte:03o}" for byte in char.encode("utf-8", "surrogateescape"))
                   for char in text)


def read_log(path: str, prefix: str) -> dict[int, list[tuple[str, str]]]:
    stacks = {}
    for line in Path(path).read_text().splitlines():
        number, frames = line.split(" ", 1)
        stacks[int(number)] = [(f"{prefix}::{escaped(name)}:{escaped(file)}",
                                file and f"{escaped(file)}:{line}")
                               for name, file, line in ast.literal_eval(frames)]
    return stacks


def read_samples(perf: str, data: str) -> Iterator[tuple[int, list[tuple[Frame, str]]]]:
    """Each sample's number, and its frames with their source lines."""
    text = output(perf, "script", "-i", data, "--force", "--kallsyms", "/dev/null", "--no-inline",
                  "--full-source-path", "-F", "trace,ip,sym,dso,dsoff,srcline",
                  *(["--symfs", SYMFS] if SYMFS else []))
    for sample in filter(str.strip, text.split("\n\n")):
        head, *lines = sample.split("\n")
        frames: list[tuple[Frame, str]] = []
        for line in lines:
            if found := line.startswith("\t") and FRAME.match(line):
                frames.append((Frame(found[2], found[3], int(found[4] or found[1], 16)), ""))
            elif frames:
                frames[-1] = frames[-1][0], line.strip()
        yield int(NUMBER.findall(head)[0], 16), frames


def known_processes(perf: str, data: str) -> set[int]:
    """Those whose mappings perf can know.  A child whose fork record was lost is not among them."""
    text = output(perf, "script", "-i", data, "--force", "--kallsyms", "/dev/null", "-F", "pid",
                  "--show-task-events")
    return {int(pid) for pid in
            re.findall(r"PERF_RECORD_FORK\((\d+):\1\)", text) +
            re.findall(r"PERF_RECORD_COMM.*:(\d+)/\1$", text, re.MULTILINE)}


def misplaced(stack: Stack, dso: str) -> str:
    """What is wrong with the order of the native frames and the interpreter's, if anything."""
    hops = 0
    for before, frame in zip(stack, stack[1:]):
        hops += frame.function == "hop"
        if frame.path != dso:
            if frame.function.startswith("py::") or "/perf-" in frame.path:
                return f"{frame.function} is a stub"
            continue
        if hops != ("::through_c:" in frame.function):
            return f"hop() is called {hops} times by {frame.function}"
        if before.path != dso and not LOOP.match(before.function):
            return f"{frame.function} is run by {before.function}"
        hops = 0
    return "hop() has no caller" if hops else ""


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perf", default="perf")
    parser.add_argument("--php", action="store_true")
    parser.add_argument("--java", action="store_true")
    parser.add_argument("--some", action="store_true",
                        help="marks may be missing, and so may whole user stacks")
    parser.add_argument("--may-end-in", metavar="FILE",
                        help="the native frames may be cut in this file, if that is marked")
    parser.add_argument("minimum", type=int, help="the fewest right stacks")
    parser.add_argument("log")
    parser.add_argument("data", nargs="+")
    args = parser.parse_args()

    prefix = "php" if args.php else "java" if args.java else "py"
    dso = "[python]" if prefix == "py" else f"[{prefix}]"
    expected = read_log(args.log, prefix)
    right, wrong, unmapped = set(), 0, 0
    for data in args.data:
        announced = known_processes(args.perf, data) if args.some else set()
        for number, frames in read_samples(args.perf, data):
            stack = tuple(frame for frame, _ in frames)
            got = [(frame.function, "" if frame.function.endswith(":") else line)
                   for frame, line in frames
                   if frame.path == dso and "RandomAccessFile.seek" not in frame.function]
            labels = [frame.function for frame in stack if frame.path == LABELS]
            if args.some and labels == ["[incomplete:missing]"]:
                continue
            fault = "" if args.java else misplaced(stack, dso)
            fault = fault or ("" if is_whole(stack) else f"not whole: {labels}")
            # In a later file, perf repeats the mappings of its child but not of a grandchild.
            if len(args.data) > 1 and any(frame.path == "[unknown]" for frame in stack):
                fault = ""
            natives = [frame.file for frame in stack if frame.path not in (dso, LABELS)]
            if args.may_end_in and labels and natives[-1].startswith(args.may_end_in):
                fault = ""
            if got != expected[number]:
                pairs = zip(got + [None], expected[number] + [None])
                fault = "has {!a}, not {!a}".format(*next(p for p in pairs if p[0] != p[1]))
            elif args.some and not labels and number >> 32 not in announced:
                unmapped += 1
                continue
            if not fault:
                right.add(number)
                continue
            wrong += 1
            if wrong <= 5:
                print(f"# {data}: mark {number:#x}: {fault} {labels}")
    print(f"# {len(right)} of {len(expected)} stacks are right, and {wrong} are not")
    if unmapped:
        print(f"# {unmapped} more have the interpreter's frames right, in an unknown process")
    return wrong > 0 or len(right) < args.minimum or (not args.some and len(right) < len(expected))


if __name__ == "__main__":
    sys.exit(main())
