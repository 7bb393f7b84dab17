# SPDX-License-Identifier: GPL-2.0
"""Draw a flame graph of a recording or of a pprof file, or compare two of them.

    perf script report flamegraph [-i FILE] [--compare OLDER]

This is a program of its own, not a script for "perf script -s". It has perf add up the samples,
which is many times faster than handing each of them to Python.
"""

import argparse
import os
import re
import signal
import stat
import subprocess
import sys
from collections import Counter
from typing import Callable, Mapping, Optional

SCRIPTS = os.path.dirname(os.path.abspath(__file__))
sys.path.append(SCRIPTS + "/Perf-Trace-Util/lib/Perf/Trace")

from FlameGraph import Frame, Stack, amount, flame_graph, printable
from Pprof import Profile, Sample, read_profile

GZIP_MAGIC = b"\x1f\x8b"
CHANGES_SHOWN = 10
CALLERS_SHOWN = 3
# The options that perf data convert gets, each with its help
SWITCHES = {"--force": "read a recording that another user owns",
            "--hide-interpreter": "leave out the C frames of Python and PHP",
            "--no-inline": "leave out inlined functions"}
PATHS = {"--kallsyms": "the kernel's symbols", "--symfs": "look for files below this directory",
         "--vmlinux": "the kernel's file"}


def load(path: str, options: argparse.Namespace) -> Profile:
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(2) == GZIP_MAGIC:
                return read_profile(GZIP_MAGIC + file.read())
    if path == "-":
        # Let Ctrl-C end only perf record, so that the last samples are read.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    command = ["perf", "data", "convert", "-i", path, "--to-pprof", "-", *options.switches,
               *(f"{name}={value}" for name in PATHS if (value := vars(options)[name[2:]]))]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        raise ValueError("the recording cannot be read")
    return read_profile(result.stdout)


def without_directory(frame: Frame) -> Frame:
    """Two versions of a script often lie in different directories, and a path fills its box."""
    if frame.kind not in ("Python", "PHP"):
        return frame
    return Frame(re.sub(r"(?<!:):[^:]*/", ":", frame.name, count=1), frame.kind)


def process_root(sample: Sample) -> Stack:
    return (Frame(sample.labels.get("process", "?"), "thread"),)


def thread_root(sample: Sample) -> Stack:
    return tuple(Frame(f"{sample.labels.get(name, '?')} {sample.labels.get(number, 0)}", "thread")
                 for name, number in (("process", "pid"), ("thread", "tid")))


def no_root(_: Sample) -> Stack:
    """For a comparison, since two versions of a program may have different names."""
    return ()


def add_up(profile: Profile, value_type: str, root: Callable[[Sample], Stack]) -> Counter[Stack]:
    if value_type not in profile.units:
        raise ValueError(f"there is no type '{value_type}', only {', '.join(profile.units)}")
    index = list(profile.units).index(value_type)
    totals: Counter[Stack] = Counter()
    for sample in profile.samples:
        totals[root(sample) + tuple(map(without_directory, sample.stack))] += sample.values[index]
    return +totals


def place(stack: Stack) -> Stack:
    """Return the innermost frames of a stack, in the language that the program is written in."""
    own = [frame for frame in stack if frame.kind in ("Python", "PHP", "Java")]
    return tuple(own or [frame for frame in stack if frame.kind != "kernel"] or stack)


def print_changes(new: Mapping[Stack, int], old: Mapping[Stack, int], unit: str) -> None:
    """List the functions whose own cost has changed most, each with its callers."""
    after: Counter[Stack] = Counter()
    before: Counter[Stack] = Counter()
    for totals, stacks in (after, new), (before, old):
        for stack, value in stacks.items():
            totals[place(stack)[-CALLERS_SHOWN - 1:]] += value

    def row(change: int, was: int, what: str) -> None:
        print(f"{'+' * (change > 0) + amount(change, unit):>16} {amount(was, unit):>16}  {what}")

    print(f"{'change':>16} {'before':>16}  function < callers")
    row(sum(new.values()) - sum(old.values()), sum(old.values()), "(all)")
    changes = {key: after[key] - before[key] for key in after | before if after[key] != before[key]}
    largest = sorted(changes, key=lambda key: (-abs(changes[key]), key))[:CHANGES_SHOWN]
    for key in sorted(largest, key=lambda key: -changes[key]):
        row(changes[key], before[key], printable(" < ".join(f.name for f in reversed(key))))


def write_graph(path: str, title: str, values: Mapping[Stack, int], unit: str,
                before: Optional[Mapping[Stack, int]] = None) -> None:
    text = flame_graph(title, values, unit, not path.endswith(".svg"), before)
    if path == "-":
        sys.stdout.buffer.write(text.encode())
        return
    with open(path, "w", encoding="utf-8") as out:
        out.write(text)
    if before is not None:
        print_changes(values, before, unit)
    print(f"Wrote the flame graph {path}")


def check_paths(options: argparse.Namespace) -> None:
    """A piped recording is not kept, so find a mistyped name before its command has run."""
    if options.compare and not os.access(options.compare, os.R_OK):
        raise ValueError(f"cannot read {options.compare}")
    output = options.output
    if output != "-" and not os.access(
            output if os.path.exists(output) else os.path.dirname(output) or ".", os.W_OK):
        raise ValueError(f"cannot write {output}")


def draw(options: argparse.Namespace) -> None:
    check_paths(options)
    profile = load(options.input, options)
    value_type = options.type or profile.default_type
    root = no_root if options.compare else thread_root if options.threads else process_root
    values, before = add_up(profile, value_type, root), None
    if not values:
        raise ValueError(f"{options.input} has no samples")
    unit, title = profile.units[value_type], f"{value_type} in {options.input}"
    if options.compare:
        try:
            before = add_up(load(options.compare, options), value_type, root)
        except (OSError, ValueError) as error:
            write_graph(options.output, title, values, unit)
            raise ValueError(f"not compared with {options.compare}: {error}") from error
        title += f", against {options.compare}"
        if options.normalize:
            scale = sum(values.values()) / (sum(before.values()) or 1)
            before = Counter({stack: round(value * scale) for stack, value in before.items()})
            title += " scaled to the same total"
    write_graph(options.output, title, values, unit, before)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="perf script report flamegraph", allow_abbrev=False,
        description="Draw a flame graph that opens offline, or compare two recordings.",
        epilog="With --format json, --template, --colorscheme or --allow-download, the output is "
               "for d3-flame-graph; add --help for its options.")
    add = parser.add_argument
    add("-i", "--input", default="-" if stat.S_ISFIFO(os.fstat(0).st_mode) else "perf.data",
        help="a recording, or a file from 'perf data convert --to-pprof' (default: perf.data)")
    add("-o", "--output", default="flamegraph.html",
        help="HTML, or SVG if the name ends in .svg (default: %(default)s)")
    add("--compare", metavar="OLDER", help="show what has changed since that recording")
    add("--normalize", action="store_true", help="compare shares of the total, not amounts")
    add("--threads", action="store_true", help="draw each process and each thread apart")
    add("--type", help="what to draw: cpu, off_cpu, samples or an event's name")
    add("-f", "--format", choices=["html"], help=argparse.SUPPRESS)
    for name, text in SWITCHES.items():
        add(name, dest="switches", action="append_const", const=name, default=[], help=text)
    for name, text in PATHS.items():
        add(name, metavar="PATH", help=text)
    try:
        draw(parser.parse_args([word for word in sys.argv[1:] if word != "--"]))
    except (OSError, ValueError) as error:
        sys.exit(f"flamegraph: {error}")


if __name__ == "__main__":
    main()
