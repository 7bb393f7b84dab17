# SPDX-License-Identifier: GPL-2.0
"""Find the checks.  Each folder of harness/suites lists its own in checks.ini.

"Adding a check" in harness/README.md describes that file.
"""

import configparser
import math
import shlex
from pathlib import Path
from typing import NamedTuple

TIERS = "main", "always", "first", "long"
# resume.py sorts the repository's files into these.  A check with the input "network" depends on
# what a server has today, so it is never skipped.
GROUPS = {"kernel", "perf", "selftests", "docs", "glibc", "messages"}
KEYS = {"run", "tier", "minutes", "inputs", "filters", "base"}


class Check(NamedTuple):
    name: str
    suite: Path
    command: list[str]
    tier: str
    minutes: float
    inputs: frozenset[str]
    filters: bool
    base: str  # the only base that the check is for, or ""


def read_suite(suite: Path) -> list[Check]:
    path = suite / "checks.ini"
    parser = configparser.ConfigParser(interpolation=None)
    if not parser.read(path):
        raise SystemExit(f"{path} is missing")
    checks = []
    for name in parser.sections():
        section = parser[name]
        program, *arguments = shlex.split(section.get("run", "check"))
        tier = section.get("tier", "long")
        inputs = frozenset(section.get("inputs", "").split() or GROUPS)
        unknown = {*(section.keys() - KEYS), *(inputs - GROUPS - {"network"}), *({tier} - {*TIERS})}
        if unknown:
            raise SystemExit(f"{path}: [{name}] has the unknown word '{min(unknown)}'")
        if "minutes" not in section:
            raise SystemExit(f"{path}: [{name}] has no minutes")
        checks.append(Check(name, suite, [str(suite / program), *arguments], tier,
                            float(section["minutes"]), inputs,
                            section.getboolean("filters", False), section.get("base", "")))
    return checks


def find_checks(root: Path) -> list[Check]:
    """Every check, by tier, and the quickest first within each."""
    # Git leaves the folder of a deleted suite behind if Python has put its cache there.
    suites = [path for path in (root / "harness/suites").iterdir()
              if path.is_dir() and any(file.is_file() for file in path.iterdir())]
    checks = [check for suite in suites for check in read_suite(suite)]
    names = [check.name for check in checks]
    if twice := {name for name in names if names.count(name) > 1}:
        raise SystemExit(f"two suites have a check named '{min(twice)}'")
    return sorted(checks, key=lambda check: (TIERS.index(check.tier), check.minutes, check.name))


def rotate(checks: list[Check], turn: int) -> list[Check]:
    """The order in which a run with a time limit tries the checks.

    The stride has no factor in common with the number of checks, so each check leads once in
    that many consecutive turns.  A stride near the golden section keeps the checks of one turn
    away from those of the last few.
    """
    if not checks:
        return []
    stride = round(0.382 * len(checks))
    while math.gcd(stride, len(checks)) != 1:
        stride += 1
    start = turn * stride % len(checks)
    by_name = sorted(checks, key=lambda check: check.name)
    return by_name[start:] + by_name[:start]
