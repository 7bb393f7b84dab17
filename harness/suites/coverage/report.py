#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: coverage.py KERNEL COUNTS... | --make-flags

Print the share of our lines of the x86-64 kernel that were run, and fail if it is under
the goal.  Those are the lines of our own C files and those that we add to others.  The
ones that were not run go to KERNEL/uncovered.
"""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
GOAL = 90


def sources() -> list[str]:
    patches = "".join(path.read_text() for path in (BUILD / "patches").rglob("*.patch"))
    return sorted({name for name in re.findall(r"(?m)^(?:New-file: |\+\+\+ b/)(.*\.c)$", patches)
                   if not re.match(r"tools/|samples/|arch/(?!x86)|.*_test\.c", name)})


def our_lines(name: str) -> dict[int, str]:
    pristine = BUILD / "pristine" / name
    old = pristine.read_text().splitlines() if pristine.exists() else []
    new = (BUILD / "linux" / name).read_text().splitlines()
    return {index + 1: new[index]
            for kind, _, _, first, end in difflib.SequenceMatcher(None, old, new).get_opcodes()
            if kind != "equal" for index in range(first, end)}


def were_run(name: str, kernel: Path, runs: list[Path]) -> dict[int, bool]:
    """For each line that has code."""
    lines: dict[int, bool] = {}
    for run in runs:
        counts = (run / name).with_suffix(".gcda")
        if not counts.exists():
            continue
        shutil.copy((kernel / name).with_suffix(".gcno"), counts.parent)
        report = subprocess.run(["gcov", "--json-format", "--stdout", counts], check=True,
                                stdout=subprocess.PIPE).stdout
        for file in json.loads(report)["files"]:
            for line in file["lines"] if file["file"].endswith(name) else ():
                number = line["line_number"]
                lines[number] = lines.get(number, False) or line["count"] > 0
    return lines


def main() -> int:
    if sys.argv[1] == "--make-flags":
        print(*(f"GCOV_PROFILE_{Path(name).stem}.o=y" for name in sources()), sep="\n")
        return 0

    kernel, *runs = map(Path, sys.argv[1:])
    total, missed = 0, []
    for name in sources():
        ours = our_lines(name)
        lines = {n: run for n, run in were_run(name, kernel, runs).items() if n in ours}
        print(f"{sum(lines.values()):5} of {len(lines):4}  {name}")
        total += len(lines)
        missed += [f"{name}:{n}:{ours[n]}\n" for n, run in sorted(lines.items()) if not run]
    (kernel / "uncovered").write_text("".join(missed))
    share = 100 * (total - len(missed)) / total
    print(f"{total - len(missed):5} of {total:4}  in all: {share:.1f}%; the goal is {GOAL}%")
    return share < GOAL


if __name__ == "__main__":
    sys.exit(main())
