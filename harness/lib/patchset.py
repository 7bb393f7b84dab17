#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Put together the patches for one base, and store changed diffs back.

A patch can be in patches/linux/PART, which every base shares, in bases/BASE/patches/PART, or
under the same name in both.  Then the base's file decides the part, its message (if any) replaces
the shared one, and its header lines and diffs are added.  docs/series.md has the format.
"""

import argparse
import re
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT / "patches/linux"
BASES = sorted(path.parent.name for path in ROOT.glob("bases/*/release"))
ADDS_FILE = re.compile(r"(?:New-file|Replaces): (.*)")


def split_diff(text: str) -> dict[str, str]:
    """Each file's share of a diff, by the file's name."""
    pieces = re.split(r"(?m)^(?=diff --git )", text)[1:]
    return {piece.partition("\n")[0].rpartition(" b/")[2]: piece for piece in pieces}


@dataclass
class Patch:
    path: Path
    message: str = ""
    headers: list[str] = field(default_factory=list)
    diffs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Patch":
        message, separator, rest = ("\n" + path.read_text()).partition("\n---\n")
        if not separator:
            sys.exit(f"error: {path} has no line with ---")
        headers = re.split(r"(?m)^diff --git ", rest)[0]
        return cls(path, message.strip("\n"), list(filter(None, headers.splitlines())),
                   split_diff(rest))

    def write(self) -> None:
        if self.path.exists() and self == Patch.read(self.path):
            return
        sections = ["".join(f"{line}\n" for line in self.headers),
                    "".join(self.diffs[name] for name in sorted(self.diffs))]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text((self.message and f"{self.message}\n\n") + "---\n" +
                             "\n".join(filter(None, sections)))


def folder_of(base: str) -> Path:
    return ROOT / "bases" / base / "patches"


def read_folder(folder: Path) -> dict[str, Patch]:
    return {path.stem: Patch.read(path) for path in folder.glob("*/*.patch")}


def is_needless(patch: Patch, source: Path) -> bool:
    """Whether the source has the patch's fix already.  Removes the header lines that tell."""
    tests = [line.split(" ", 2) for line in patch.headers if line.startswith("Unless: ")]
    patch.headers = [line for line in patch.headers if not line.startswith("Unless: ")]
    return any((source / file).exists() and re.search(pattern, (source / file).read_text())
               for _, file, pattern in tests)


def compose(base: str, source: Path, out: Path) -> None:
    shared, own = read_folder(SHARED), read_folder(folder_of(base))
    patches = []
    for name in shared | own:
        whole = Patch(out)
        for piece in filter(None, (shared.get(name), own.get(name))):
            if twice := whole.diffs.keys() & piece.diffs.keys():
                sys.exit(f"error: {piece.path} and the shared patch both change {min(twice)}")
            whole = Patch(out / piece.path.parent.name / piece.path.name,
                          piece.message or whole.message, whole.headers + piece.headers,
                          whole.diffs | piece.diffs)
        if not whole.message:
            sys.exit(f"error: {own[name].path} has no message, and no shared patch has its name")
        if not is_needless(whole, source):
            patches.append(whole)

    shutil.rmtree(out, ignore_errors=True)
    added: set[str] = set()
    for patch in sorted(patches, key=lambda patch: patch.path):
        # A base may add a file ahead of the shared patch that names it, or in place of Linux's.
        for line in sorted(patch.headers, key=lambda line: not line.startswith("Replaces:")):
            if adds := ADDS_FILE.match(line):
                if adds[1] in added:
                    patch.headers.remove(line)
                added.add(adds[1])
        patch.write()


def same(one: str | None, other: str | None) -> bool:
    """Whether two diffs of a file differ at most in where their hunks are."""
    def without_places(diff: str | None) -> str:
        return re.sub(r"(?m)^@@ .*", "@@", diff or "")

    return without_places(one) == without_places(other)


def put(patch: Patch, file: str, diff: str | None) -> None:
    if diff is None:
        patch.diffs.pop(file, None)
    elif not same(patch.diffs.get(file), diff):
        patch.diffs[file] = diff


def store_shared(base: str, only_here: bool, diffs: dict[str, str], shared: Patch,
                 own: dict[str, Patch]) -> None:
    """Stores a shared patch's new diffs.  A file's diff is shared if every base has the same."""
    for file in {*diffs, *shared.diffs, *own[base].diffs}:
        was_own = any(file in patch.diffs for patch in own.values())
        wanted = {name: patch.diffs.get(file, shared.diffs.get(file))
                  if (only_here or was_own) and name != base else diffs.get(file)
                  for name, patch in own.items()}
        agree = all(same(diff, wanted[base]) for diff in wanted.values())
        put(shared, file, wanted[BASES[0]] if agree else None)
        for name, patch in own.items():
            put(patch, file, None if agree else wanted[name])
    shared.write()
    for patch in own.values():
        # An empty file is still needed if it moves the patch to another part.
        if patch == Patch(patch.path) and patch.path.parent.name == shared.path.parent.name:
            patch.path.unlink(missing_ok=True)
        else:
            patch.write()


def store(base: str, only_here: bool, diff_files: list[Path]) -> None:
    shared = read_folder(SHARED)
    own = {name: read_folder(folder_of(name)) for name in BASES}
    for path in diff_files:
        name, diffs = path.name, split_diff(path.read_text())
        if name in shared:
            place = shared[name].path.relative_to(SHARED)
            store_shared(base, only_here, diffs, shared[name],
                         {other: patches.get(name) or Patch(folder_of(other) / place)
                          for other, patches in own.items()})
        elif patch := own[base].get(name):
            for file in {*diffs, *patch.diffs}:
                put(patch, file, diffs.get(file))
            patch.write()
        else:
            sys.exit(f"error: no patch for {base} is called '{name}'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", choices=BASES)
    commands = parser.add_subparsers(dest="command", required=True)
    composing = commands.add_parser("compose")
    composing.add_argument("source", type=Path, help="the pristine tree")
    composing.add_argument("out", type=Path)
    storing = commands.add_parser("store")
    storing.add_argument("--own", action="store_true", help="leave the other bases as they are")
    storing.add_argument("diffs", nargs="*", type=Path, help="each named after its patch")
    args = parser.parse_args()
    if args.command == "compose":
        compose(args.base, args.source, args.out)
    else:
        store(args.base, args.own, args.diffs)


if __name__ == "__main__":
    main()
