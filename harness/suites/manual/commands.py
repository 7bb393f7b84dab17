#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Print the manual's commands, one to a line: the page, the prompt, the command.

A command is an indented line with the prompt "$" or "#", and what continues it.
"""

import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROMPT = re.compile(r"\s+([$#]) (.*)")
# The first word of a literal block
BLOCK = {".rst": re.compile(r"(?:::|code-block:: \w+)\n\n +(\S+)"),
         ".txt": re.compile(r"\n\n +(\S+)")}


def is_whole(command: str) -> bool:
    """Whether it ends in neither a backslash nor an open quote."""
    try:
        shlex.split(command)
    except ValueError:
        return False
    return True


def commands(text: str) -> Iterator[tuple[str, str]]:
    lines = iter(text.splitlines())
    for line in lines:
        if match := PROMPT.fullmatch(line):
            command = match[2]
            while not is_whole(command):
                command = command.removesuffix("\\").rstrip() + " " + next(lines).strip()
            yield match[1], command


def main() -> None:
    pages = [*ROOT.glob("Documentation/**/*.rst"), *ROOT.glob("tools/perf/Documentation/*.txt")]
    for page in sorted(pages):
        name = str(page).rpartition("Documentation/")[2].removesuffix(page.suffix)
        text = page.read_text()
        for word in BLOCK[page.suffix].findall(text):
            if shutil.which(word) or word.startswith(("./", "harness/", "tools/", "perf")):
                sys.exit(f"{page}: '{word}' has no prompt, so it would go untried")
        for prompt, command in commands(text):
            print(name, prompt, command)


if __name__ == "__main__":
    main()
