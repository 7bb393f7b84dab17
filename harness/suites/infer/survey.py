#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Remove the CFI of x86-64 files, infer rules from their code, and judge those.

Prints a line for each file that has a wrong proof or wrong CFI, and the totals.
Fails if a proof is wrong.

Go's files are left out.  Their rules are from the runtime's table, and their CFI
lacks rbp and is wrong where the runtime changes stacks.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

VERDICTS = ["no rule", "proven", "guessed", "right, unlike the CFI", "guessed wrongly",
            "proven wrongly"]
PT_NOTE, PT_GNU_EH_FRAME, PT_GNU_SFRAME = 4, 0x6474e550, 0x6474e554
SHT_NULL = 0
# With a build ID or a link, perf would find the CFI in a debug file.
HIDDEN = (b".eh_frame", b".debug_frame", b".zdebug_frame", b".sframe", b".gnu_debuglink",
          b".note.gnu.build-id")


def is_program(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(20)
    return head[:6] == b"\x7fELF\2\1" and head[16:] in (b"\2\0\x3e\0", b"\3\0\x3e\0")


def programs(roots: list[Path]) -> Iterator[Path]:
    seen = set()
    for root in roots:
        below = (Path(top, name) for top, _, names in os.walk(root) for name in sorted(names))
        for path in below if root.is_dir() else [root.resolve()]:
            if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
                continue
            if path.stat().st_ino not in seen and is_program(path):
                seen.add(path.stat().st_ino)
                yield path


def has_go(path: Path) -> bool:
    return b" .go.buildinfo " in subprocess.run(["readelf", "-SW", path], capture_output=True,
                                                check=False).stdout


def without_cfi(path: Path) -> bytearray:
    elf = bytearray(path.read_bytes())
    phoff, shoff = struct.unpack_from("<QQ", elf, 32)
    phnum, _, shnum, shstrndx = struct.unpack_from("<4H", elf, 56)
    for at in range(phoff, phoff + 56 * phnum, 56):
        if struct.unpack_from("<I", elf, at)[0] in (PT_NOTE, PT_GNU_EH_FRAME, PT_GNU_SFRAME):
            struct.pack_into("<I", elf, at, 0)
    for at in range(shoff, shoff + 64 * shnum, 64):
        names = struct.unpack_from("<Q", elf, shoff + 64 * shstrndx + 24)[0]
        if elf.startswith(HIDDEN, names + struct.unpack_from("<I", elf, at)[0]):
            struct.pack_into("<II", elf, at, 0, SHT_NULL)
    return elf


def judge(path: Path, emulate: str, work: Path) -> tuple[Counter[str], dict[str, list[int]]]:
    """The bytes of each verdict, and where each kind of fault starts."""
    (work / "copy").write_bytes(without_cfi(path))
    convert = subprocess.run(["perf", "sframe", "convert", "-q", "-o", work / "table",
                              work / "copy"], stderr=subprocess.PIPE, text=True, check=False)
    faults: dict[str, list[int]] = {"cfi": [], "guess": [], "proof": []}
    if "no code for which there is a rule" in convert.stderr:
        return Counter(), faults
    if convert.returncode:
        sys.exit(f"{path}: {convert.stderr or convert.returncode}")
    *lines, last = subprocess.check_output([emulate, path, work / "table"], text=True).splitlines()
    for line in lines:
        _, kind, address = line.split()
        faults[kind].append(int(address, 16))
    return Counter(dict(zip(VERDICTS, map(int, last.split())))), faults


def places(addresses: list[int]) -> str:
    more = f" and {len(addresses) - 5} more" if len(addresses) > 5 else ""
    return " ".join(map(hex, addresses[:5])) + more


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proven", type=float, default=0, metavar="PERCENT",
                        help="also fail unless so much of the code has a proven rule")
    parser.add_argument("emulate", help="the program that is built from emulate.c")
    parser.add_argument("paths", nargs="+", type=Path, help="files, or directories to search")
    args = parser.parse_args()

    total: Counter[str] = Counter()
    nr_files = 0
    with tempfile.TemporaryDirectory() as work:
        for path in programs(args.paths):
            if has_go(path):
                continue
            verdicts, faults = judge(path, args.emulate, Path(work))
            if faults["cfi"]:
                print(f"# {path}: running the code refutes the CFI at {places(faults['cfi'])}")
            if faults["proof"]:
                print(f"# {path}: WRONG, yet proven, at {places(faults['proof'])}")
            sys.stdout.flush()
            total += verdicts
            nr_files += bool(verdicts)

    size = max(total.total(), 1)
    print(f"# {nr_files} files have CFI for {total.total():,} bytes of code")
    for verdict in VERDICTS:
        print(f"# {100 * total[verdict] / size:8.4f}% {total[verdict]:13,}  {verdict}")
    return int(total["proven wrongly"] > 0 or 100 * total["proven"] / size < args.proven)


if __name__ == "__main__":
    sys.exit(main())
