#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Succeed if "go tool pprof" finds in an export the totals and the stacks that perf report shows."""

import argparse
import re
import subprocess
import sys
from collections import Counter

Stacks = Counter[tuple[str, ...]]  # outermost frame first, with the sum of the periods


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL,
                          text=True, errors="backslashreplace").stdout


def reported(data: str, *options: str) -> dict[str, tuple[int, Stacks]]:
    """The number of samples and the stacks of each event.  An empty callchain is the stack ()."""
    text = output("perf", "report", "--force", "--stdio", "-i", data, "--kallsyms", "kallsyms",
                  "--no-children", "-n", "-s", "comm", "-g", "folded,0,caller,function,period",
                  *options)
    events = {}
    for name, part in re.findall(r"(?s)# Samples: [^\n]* of event '(.*?)'(.*?)(?=# Samples: |\Z)",
                                 text):
        stacks: Stacks = Counter()
        for period, path in re.findall(r"(?m)^(\d+) (.*)$", part):
            stacks[tuple(re.sub(r"^0x[0-9a-f]+$|^0$", "[unknown]", frame).replace(" (inlined)", "")
                         for frame in path.split(";"))] += int(period)
        stacks[()] = int(re.findall(r"# Event count \(approx.\): (\d+)", part)[0]) - stacks.total()
        events[name] = sum(map(int, re.findall(r"(?m)^ *[\d.]+% +(\d+) ", part))), +stacks
    return events


def exported(profile: str, event: str, value: str) -> Stacks:
    text = output("go", "tool", "pprof", "-traces", f"-sample_index={value}", "-unit=nanoseconds",
                  "-tagfocus", f"event=^{re.escape(event)}$".replace(",", "."), profile)
    stacks: Stacks = Counter()
    for trace in re.split(r"(?m)^-+\+-+\n", text)[1:-1]:
        amount, first = re.findall(r"(?m)^ *(\d+)(?:ns|nanoseconds)?   (.*)$", trace)[0]
        frames = [first, *re.findall(r"(?m)^ {13}(.*)$", trace)]
        stacks[tuple(frame.removesuffix(" (inline)") for frame in reversed(frames))] += int(amount)
    return +stacks


def same_stacks(theirs: Stacks, ours: Stacks) -> bool:
    # For an empty callchain, an export has the sampled instruction, and perf report has no stack.
    lone = Counter({stack: value for stack, value in (theirs - ours).items() if len(stack) == 1})
    if lone.total() == ours[()]:
        theirs = theirs - lone + Counter({(): ours[()]})
    for name, more in ("only in perf report", ours - theirs), ("only in the viewer", theirs - ours):
        for stack, value in more.most_common(3):
            print(f"# {name}: {value} {';'.join(stack)}")
    return any(ours) and theirs == ours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="NAME.data and NAME.pb.gz")
    parser.add_argument("--mostly-empty", action="store_true",
                        help="most callchains are empty; otherwise at most 5%% may be")
    args = parser.parse_args()
    name = args.name
    events, good = reported(f"{name}.data"), True
    for event, (samples, stacks) in events.items():
        value = "cpu" if "-clock" in event else event
        counted = sum(exported(f"{name}.pb.gz", event, "0").values())
        print(f"# {event}: {counted} of {samples} samples, {len(stacks)} distinct stacks")
        empty = stacks[()] / stacks.total()
        good &= empty > 0.5 if args.mostly_empty else empty <= 0.05
        good &= counted == samples and same_stacks(exported(f"{name}.pb.gz", event, value), stacks)
    return int(not (events and good))


if __name__ == "__main__":
    sys.exit(main())
