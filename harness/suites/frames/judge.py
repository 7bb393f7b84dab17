#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Judge the stacks in a recording of kinds.c by the calls in its source.

Each of its functions must have the callers that the source gives it.  A stack may
stop short only where STOPS allows, and must then say so.  It may be marked as
guessed only where GUESSES allows.  Prints TAP lines.
"""

import argparse
import functools
import re
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "lib"))
from stacks import LABELS, Stack, explain, is_whole, output, reaches_entry, read_stacks  # noqa: E402

# Matches one frame of the C or C++ library.  fold() puts "@" before the names of such frames.
LIB = "(@[^;]*;)"
SIGNAL = f"trap_at_entry;{LIB}"

# For each function, a pattern that its callers must end with, outermost first.
CALLERS = {
    "main": f"^_start;{LIB}{{1,2}}",
    "kind_[a-z_]*|now_ms": "main;",
    "recurse": "(kind_deep|recurse);",
    "take_signals": "kind_(signal|stack_above|stack_below);",
    "trap_at_entry": "take_signals;",
    "handler": SIGNAL,
    "inner_handler": f"handler;{LIB}{{2,4}}",
    "library_(function|taken|chosen|ifunc)": f"(kind_plt;{LIB}*|^{LIB}*|^_start;{LIB}+)",
    "library_choose": f"(kind_plt;{LIB}+|^{LIB}+|^_start;{LIB}+)",
    "realigned": "kind_realigned;",
    "ends_with_call": "kind_last_call;",
    "never_returns": "ends_with_call;",
    "jumps_back": "kind_longjmp;",
    "has_cold_part": "kind_cold;",
    "unlikely_work": "has_cold_part;",
    "thread_main": f"^{LIB}{{2}}",
    "overwrite_fp": "kind_no_cfi;",
    "throw_and_catch": "kind_throw;",
    "guarded": "throw_and_catch;",
    "thrower": "guarded;",
    "fiber_main": f"^{LIB}",
    "run_plugin": "kind_reuse;",
    "plugin_run": "run_plugin;",
    "spin": "(kind_deep;(recurse;){2000}|(kind_large|handler|inner_handler|realigned|"
            "never_returns|unlikely_work|kind_vfork|thread_main|overwrite_fp|guarded|"
            "fiber_main|plugin_run);)",
}

# For each kind of frame, the patterns that some stack must match, to show that it was sampled.
SEEN = {
    "deep": ["recurse;spin"],
    "large": ["kind_large;spin"],
    "signal": ["kind_signal;.*;handler;spin", "kind_signal;.*inner_handler;spin"],
    "stack_above": ["kind_stack_above;.*inner_handler;spin"],
    "stack_below": ["kind_stack_below;.*inner_handler;spin"],
    "vdso": [f"kind_vdso;{LIB}+@vdso"],
    "plt": ["kind_plt;"],
    "realigned": [";realigned;spin"],
    "last_call": ["never_returns;spin"],
    "longjmp": ["kind_longjmp;.*@|;@_*longjmp;$"],
    "cold": ["unlikely_work;spin"],
    "vfork": ["kind_vfork;spin"],
    "thread": ["thread_main;spin"],
    "no_cfi": ["overwrite_fp;spin"],
    "throw": [f"thrower;{LIB}{{3}}", "guarded;spin"],
    "fiber": ["fiber_main;spin"],
    "reuse": ["plugin_run;spin"],
}

# In which builds a stack may stop at which frame, and why.
STOPS = [
    ("own", "overwrite_fp", "it has no CFI"),
    ("musl", "@vfork", "it has no CFI, and pops its return address"),
    ("musl", "@_*(longjmp|clone)|@libc.so", "it has no CFI, and loads the stack pointer"),
    ("", "@_Unwind_(RaiseException|Resume)", "it overwrites its return address at the end"),
    ("", "@_*swapcontext", "its CFI does not follow the change of stacks"),
]
# In which builds the toolchain gives which frame a wrong rule or none, and why.  Nothing can be
# expected of that frame's callers.
FAULTS = [
    ("own", "@.plt.got", "ld writes wrong rows for it, or none"),
    ("own-2.46-gc", "@.plt", "ld collects its rows as garbage"),
    ("own", "@start_files", "they have no table"),
    ("own-2.40|no-cfi", "realigned", "as skips its CFA, and its code does not tell"),
]
# In which builds which frame may be unwound by a guess, and why.
GUESSES = [
    ("own-2.40", "@__start_context", "no call precedes it, which casts doubt on a version 1 table"),
]

# The shares of the stacks that may have an excuse.  The first is for frames of the libraries and
# the linker, which are rare.  The second includes the frames in which a whole kind spends its time:
# the program's own, and those in COMMON.  Each kind gets the same time, and few have an excuse.
COMMON = "@vfork", "@__start_context"
MAX_EXCUSED_IN_LIBRARIES, MAX_EXCUSED = 0.03, 0.25


def excuse(table: list[tuple[str, str, str]], build: str, names: list[str]) -> str:
    return next((f"{name}: {why}" for builds, frame, why in table for name in names
                 if re.match(builds, build) and re.fullmatch(frame, name)), "")


@functools.cache
def plt_sections(path: str) -> dict[str, range]:
    """The file offsets of each PLT section, if the file was linked for this test."""
    if not re.search(r"/(kinds|library\.so|plugin-\w+\.so)$", path):
        return {}
    return {name: range(int(offset, 16), int(offset, 16) + int(size, 16)) for name, offset, size in
            re.findall(r" (\.plt\S*) +\w+ +\w+ (\w+) (\w+)", output("readelf", "-SW", path))}


def fold(stack: Stack) -> list[str]:
    """The names of the user frames, outermost first."""
    names = []
    for frame in reversed([frame for frame in stack if not frame.in_kernel]):
        name = frame.function.removesuffix(".cold")
        if "vdso" in frame.file:
            name = "@vdso"
        elif plt := [key for key, span in plt_sections(frame.path).items() if frame.offset in span]:
            name = f"@{plt[0]}"
        elif name == "[unknown]" or re.match(r".*@plt$|\.plt|(kinds|.*\.so)@", name):
            name = f"@{frame.file}"
        elif re.fullmatch("_init|_fini|frame_dummy|.*_tm_clones|__do_global_dtors_aux", name):
            name = "@start_files"
        elif not any(re.fullmatch(own, name) for own in CALLERS) and \
                (name != "_start" or frame.file != "kinds"):
            name = f"@{name}"
        names.append(name)
    return names


def innermost_fault(build: str, names: list[str]) -> int | None:
    """The index of the innermost frame that FAULTS lists."""
    return next((i for i in reversed(range(len(names))) if excuse(FAULTS, build, [names[i]])), None)


def wrong_caller(names: list[str], whole: bool) -> str:
    """The first function whose callers are not as in the source."""
    for i, name in enumerate(names):
        if i and names[i - 1] == name == "recurse":
            continue
        for own, callers in CALLERS.items():
            above = "".join(f"{caller};" for caller in names[:i])
            # A stack that was cut off need not have all the callers that the pattern names.
            if re.fullmatch(own, name) and (whole or above.replace("@", "", 1).count(";") > 4 or
                                            re.search("(^|;)[a-z]", above)) and \
                    not re.search(f"{callers}$", above):
                return name
    return ""


def begins_unmarked(build: str, names: list[str]) -> bool:
    """Whether the stack is a fiber's or a new thread's, whose entry readelf does not show."""
    return names[0] == "@__start_context" or names[1:2] == ["fiber_main"] or \
        (build.startswith("musl") and names[0].startswith("@") and "main" not in names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perf")
    parser.add_argument("build")
    parser.add_argument("data")
    parser.add_argument("kinds", nargs="*", help="those that must have been sampled")
    args = parser.parse_args()

    faults: Counter[str] = Counter()
    excused: Counter[str] = Counter()
    lines = []
    stacks = [stack for stack in read_stacks(args.perf, args.data, "--comms", "kinds")
              if stack and not stack[-1].in_kernel]
    for stack in stacks:
        names = fold(tuple(frame for frame in stack if frame.path != LABELS))
        labelled = stack[-1].function.startswith("[incomplete:")
        guessed = any(frame.function == "[guessed]" for frame in stack)
        line = "".join(f"{name};" for name in names)
        short = re.sub("(recurse;){3,}", "recurse...;", line)
        lines.append(line)

        if (fault := innermost_fault(args.build, names)) is not None:
            # A wrong rule excuses the frame's callers, but not the functions that it has called.
            if name := wrong_caller(names[fault:], False):
                faults[f"wrong caller of {name}: {short}"] += 1
            elif not is_whole(stack) or wrong_caller(names, True):
                excused[excuse(FAULTS, args.build, [names[fault]])] += 1
        elif name := wrong_caller(names, not labelled):
            faults[f"wrong caller of {name}: {short}"] += 1
        elif labelled and (why := excuse(STOPS, args.build, names[:1])):
            excused[why] += 1
        elif labelled or not (reaches_entry(stack) or explain(stack) or
                              begins_unmarked(args.build, names)):
            faults[f"not whole, {stack[-1].function}: {short}"] += 1
        elif guessed and (why := excuse(GUESSES, args.build, names)):
            excused[why] += 1
        elif guessed:
            faults[f"guessed: {short}"] += 1

    for text, count in [*faults.most_common(5), *(+excused).items()]:
        print(f"# {count}: {text}")
    rare = sum(count for text, count in excused.items()
               if text.startswith("@") and not text.startswith(COMMON))
    good = stacks and not faults and rare <= MAX_EXCUSED_IN_LIBRARIES * len(stacks) and \
        excused.total() <= MAX_EXCUSED * len(stacks)
    print(f"{'' if good else 'not '}ok {args.data}: {len(stacks)} stacks are right")

    unseen = [pattern for kind in args.kinds for pattern in SEEN[kind]
              if not any(re.search(pattern, f";{line}") for line in set(lines))]
    if args.kinds:
        print(f"{'not ' if unseen else ''}ok {args.data}: each kind was sampled", *unseen)
    return 0


if __name__ == "__main__":
    sys.exit(main())
