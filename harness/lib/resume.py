# SPDX-License-Identifier: GPL-2.0
"""Remember which checks have passed, and on which inputs, so that a long run can resume.

A check's inputs are its suite, the other suites whose paths that names, the rest of the harness,
the groups of product sources that it declares, and the identity of the Linux source.  The
host's packages are not among them.
"""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from checks import GROUPS, Check

# The groups that a path belongs to.  The first match counts, and a path with no match
# affects every check.
GROUPS_OF = [
    (r"(.*/)?Documentation/|docs/|.*\.md$|MAINTAINERS$", {"docs"}),
    (r"tools/testing/|samples/", {"selftests"}),
    (r"tools/perf/", {"perf"}),
    # perf and the selftests are built with the kernel's headers and its SFrame decoder.
    (r"(.*/)?include/|tools/|kernel/.*sframe", {"kernel", "perf", "selftests"}),
    (r"(arch|fs|init|kernel|lib|mm|security)/", {"kernel"}),
    (r"patches/glibc/", {"glibc"}),
]
# A folder of the harness that affects only the checks that name it
OWN_FOLDER = re.compile(r"harness/(?:suites/[\w-]+|bench|fuzz|native)")
BASE_FOLDER = re.compile(r"bases/([^/]+)/")
# The line that starts one file's part of a patch
DIFF = re.compile(rb"(?m)^(?=diff --git |--- (?:a/|/dev/null))")
# Variables that change what a check does
ENVIRONMENT = "PERF_TESTS", "SEED"


def groups_of(path: str) -> set[str]:
    return next((groups for pattern, groups in GROUPS_OF if re.match(pattern, path)), GROUPS)


def split_patch(text: bytes) -> Iterator[tuple[set[str], bytes]]:
    """The parts of a patch with their groups, so that a new message reruns few checks."""
    message, *diffs = DIFF.split(text)
    yield {"messages"}, message
    for name in re.findall(rb"(?m)^New-file: (.*)", message):
        yield groups_of(os.fsdecode(name)), name
    for diff in diffs:
        path = re.search(rb"(?m)^(?:diff --git a|--- a|\+\+\+ b)/(\S+)", diff)
        yield groups_of(os.fsdecode(path[1])) if path else GROUPS, diff


def list_files(root: Path, build: Path) -> Iterator[str]:
    """The repository's files, committed or not."""
    listed = subprocess.run(["git", "ls-files", "-zco", "--exclude-standard"], cwd=root,
                            capture_output=True, check=False)
    if listed.returncode == 0 and listed.stdout:
        paths = [root / os.fsdecode(name) for name in listed.stdout.split(b"\0")]
    else:
        paths = [path for top in root.iterdir() if top != build and top.name != ".git"
                 for path in (top, *top.rglob("*")) if "__pycache__" not in path.parts]
    return (str(path.relative_to(root)) for path in sorted(set(paths))
            if path.is_file() and build not in path.parents)


class Snapshot:
    """The content of every input at one moment."""

    def __init__(self, root: Path, build: Path, record: Path, base: str) -> None:
        self.root, self.base = root, base
        source = build / "stamp/source"
        self.common = hashlib.sha256(source.read_bytes() if source.exists() else b"")
        self.common.update(repr([os.environ.get(name, "") for name in ENVIRONMENT]).encode())
        self.parts: dict[str, list[bytes]] = {}
        self.uses: dict[str, set[str]] = {}
        for name in list_files(root, build):
            if record not in (root / name).parents:
                self.add_file(name)

    def add(self, keys: set[str], name: str, content: bytes) -> None:
        digest = hashlib.sha256(os.fsencode(name) + b"\0" + content).digest()
        for key in keys:
            self.parts.setdefault(key, []).append(digest)

    def add_file(self, name: str) -> None:
        content = (self.root / name).read_bytes()
        if of_base := BASE_FOLDER.match(name):
            if of_base[1] != self.base:
                self.add({"the other base"}, name, content)
                return
            name = name.removeprefix(of_base[0]).removeprefix("files/")
        if name.startswith("patches/") and name.endswith(".patch") and groups_of(name) == GROUPS:
            for groups, part in split_patch(content):
                self.add(groups, name, part)
            return
        content += b"x" if os.access(self.root / name, os.X_OK) else b"-"
        if folder := OWN_FOLDER.match(name):
            self.add({folder[0]}, name, content)
            self.uses.setdefault(folder[0], set()).update(
                OWN_FOLDER.findall(content.decode(errors="replace")))
        else:
            self.add(groups_of(name), name, content)

    def digest(self, check: Check) -> str:
        folders = {str(check.suite.relative_to(self.root))}
        while more := {used for name in folders for used in self.uses.get(name, ())} - folders:
            folders |= more
        digest = self.common.copy()
        # A check that declares every group also sees the harness's other folders, and both bases.
        for key in sorted(self.parts if check.inputs >= GROUPS else check.inputs | folders):
            digest.update(key.encode() + b"".join(self.parts.get(key, ())))
        return digest.hexdigest()


class Record:
    """A folder with one file for each check that has passed."""

    def __init__(self, root: Path, build: Path, base: str) -> None:
        self.root, self.build, self.base = root, build, base
        self.folder = (root / (os.environ.get("TEST_RECORD") or build / "passed")).resolve()
        self.at_start = self.snapshot()

    def snapshot(self) -> Snapshot:
        return Snapshot(self.root, self.build, self.folder, self.base)

    def earlier_passes(self, check: Check) -> int:
        """The number of tests that passed on the check's present inputs, or 0 if it must run."""
        try:
            entry = json.loads((self.folder / check.name).read_text())
            unchanged = entry["inputs"] == self.at_start.digest(check)
            return int(entry["passed"]) if unchanged and "network" not in check.inputs else 0
        except (OSError, ValueError, KeyError, TypeError):
            return 0

    def remember(self, check: Check, passed: int) -> None:
        # After an edit during the run, nobody knows which version the check has tested.
        digest = self.at_start.digest(check)
        if digest == self.snapshot().digest(check):
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / check.name).write_text(json.dumps({"inputs": digest, "passed": passed}))

    def forget(self, check: Check) -> None:
        (self.folder / check.name).unlink(missing_ok=True)
