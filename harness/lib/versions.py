#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: versions.py OUT FOLDER[:FOLDER...] PATCH...

Writes to OUT/N each of our own files that patch number N, from 0, adds or changes.

One of the folders has each such file, as the last patch leaves it.  Earlier versions
are worked out backwards, from these lines in the patches:

  New-file: FILE              The patch adds FILE.
  Replaces: FILE              It adds FILE in place of the one that Linux has.
  Extends: FILE REGEX         It adds to FILE the parts that have a line which matches:
                              see c_part() and text_part().
  Rewrites: FILE OLD => NEW   It replaces the text OLD with NEW.  Both may use \\n and \\t.

A patch that adds a file also adds the lines that include, source or build that file.
"""

import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

C_NOISE = re.compile(r'''/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'''', re.S)
BRACED_STATEMENT = re.compile(r'^(\t+)(if \(.*\)) \{\n(.*;)\n\1\}$', re.M)
UNDERLINE = re.compile(r'([=~^-])\1\1+$')


class CLine(NamedTuple):
    """A line without its comments and strings, and the nesting where the line begins."""
    code: str
    parens: int
    braces: int


def parse_c(lines: list[str]) -> list[CLine]:
    def blank(noise: re.Match[str]) -> str:
        return '\n' * noise[0].count('\n') if noise[0][0] == '/' else '""'

    parsed, parens, braces = [], 0, 0
    for code in C_NOISE.sub(blank, '\n'.join(lines)).split('\n') + ['']:
        parsed.append(CLine(code.strip(), parens, braces))
        parens += code.count('(') - code.count(')')
        braces += code.count('{') - code.count('}')
    return parsed


def comment_part(lines: list[str], at: int) -> range:
    """A member's description in kernel-doc, or a paragraph other than the first."""
    first, end = at, at + 1
    if lines[at].strip().startswith('* @'):
        while re.match(r'\s*\*\t', lines[end]):
            end += 1
        return range(first, end)
    while lines[first].strip() != '*':
        if '/*' in lines[first] or '//' in lines[first]:
            return range(0)
        first -= 1
    while lines[end].strip() not in ('*', '*/'):
        end += 1
    return range(first, end)


def directive_end(lines: list[str], at: int) -> int:
    depth = 0
    for end in range(at, len(lines)):
        depth += lines[end].startswith('#if') - lines[end].startswith('#endif')
        if not depth and not lines[end].endswith('\\'):
            break
    return end + 1


def statement(c: list[CLine], at: int) -> range:
    """A statement with its body, a declaration, a function, or a case of a switch."""
    first = at
    while c[first].parens or re.fullmatch(r'[^#].*(?<![;{},:])', c[first - 1].code):
        first -= 1
    end = first + 1
    if c[first].code.startswith('case '):
        while c[end].braces > c[first].braces or not re.match(r'case |default:|}', c[end].code):
            end += 1
        return range(first, end)
    while (c[end].parens or c[end].braces > c[first].braces or c[end].code.startswith('else') or
           not c[end - 1].code.endswith(tuple(';},:'))):
        end += 1
    return range(first, end)


def c_part(lines: list[str], at: int) -> range:
    """The statement or directive at a line, with the comment above it."""
    c = parse_c(lines)
    if not c[at].code:
        return comment_part(lines, at)
    part = range(at, directive_end(lines, at)) if c[at].code[0] == '#' else statement(c, at)
    first = part.start
    while first and lines[first - 1].strip() and not c[first - 1].code:
        first -= 1
    return range(first or part.start, part.stop)


def indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def text_part(lines: list[str], at: int) -> range:
    """The section that a title begins, or else the line with what is indented below it."""
    padded = lines + ['', '']
    end = at + 1
    if UNDERLINE.match(padded[end]):
        above = {line[0] for line in lines[:end + 1] if UNDERLINE.match(line)}
        deeper = {mark for mark in '=-~^' if '=-~^'.index(mark) > '=-~^'.index(lines[end][0])}
        end += 1
        while end < len(lines) and not (UNDERLINE.match(padded[end + 1]) and
                                        padded[end + 1][0] in above - deeper):
            end += 1
        return range(at, end)
    while end < len(lines) and indent(padded[end] or padded[end + 1]) > indent(lines[at]):
        end += 1
    if end > at + 1 and re.fullmatch(r'\s*(}|fi|done|esac)', padded[end]):
        end += 1
    while at > 1 and re.match(r'\s*# ', lines[at - 1]):
        at -= 1
    return range(at, end)


def remove(lines: list[str], part: range) -> None:
    """Removes some lines, and a blank line that has nothing left to separate."""
    del lines[part.start:part.stop]
    at = part.start
    before, after = lines[at - 1].strip(), lines[at].strip() if at < len(lines) else '}'
    if not before and after in ('', '}', '};'):
        del lines[at - 1]
    elif before.endswith('{') and not after:
        del lines[at]


def without(name: str, text: str, regex: str) -> str:
    lines, at = text.splitlines(), 0
    find_part = c_part if name.endswith(('.c', '.h')) else text_part
    while at < len(lines):
        part = find_part(lines, at) if re.search(regex, lines[at]) else range(0)
        if part:
            remove(lines, part)
            at = max(part.start - 2, 0)
        at += 1
    text = '\n'.join(lines) + '\n'
    # A block that is left with one statement loses its braces, as the kernel's style asks.
    return BRACED_STATEMENT.sub(r'\1\2\n\3', text) if find_part is c_part else text


def include_name(header: str) -> str:
    return re.sub(r'^(arch/\w+/|tools/)?include/', '', header)


def references(name: str, new: str) -> str | None:
    """A regular expression for the lines in which one file would use another."""
    path = os.path.relpath(new, os.path.dirname(name))
    # Other files use the kernel's header, of which this is perf's copy.
    if new.startswith('tools/include/') and not name.startswith('tools/perf/'):
        return None
    if name.endswith(('.c', '.h')) and new.endswith('.h'):
        public = include_name(new)
        names = {path, public, public.removeprefix('uapi/'),
                 new.removeprefix('tools/perf/'), new.removeprefix('tools/perf/util/')}
        return '^#include [<"](' + '|'.join(map(re.escape, names)) + ')[>"]'
    if name.endswith('/Kconfig'):
        return f'^source "{new}"'
    if name.endswith(('/Makefile', '/Build')):
        target = re.sub(r'(Makefile|Build)$', '', re.sub(r'\.[cS]$', '.o', path))
        if target.endswith(('.o', '/')):
            return rf'(= |^CFLAGS_(REMOVE_)?){re.escape(target)}( |$)'
    return None


def undo(patch: Path, files: dict[str, str]) -> dict[str, str]:
    """Takes a patch's changes out of the files, and returns the versions that it made."""
    after = dict(files)
    header = patch.read_text().partition('\n---\n')[2].partition('diff --git ')[0]
    for line in filter(None, reversed(header.splitlines())):
        keyword, name, rest = (line.split(' ', 2) + ['', ''])[:3]
        if name not in files:
            sys.exit(f'{patch}: no file at this point of the series: {line}')
        before = files[name]
        if keyword in ('New-file:', 'Replaces:'):
            del files[name]
            if keyword == 'Replaces:':
                continue
            # The first architecture to provide an <asm/...> header adds the lines that use it.
            if name.startswith('arch/') and include_name(name) in map(include_name, files):
                continue
            for user, text in files.items():
                regex = references(user, name)
                if regex and re.search(regex, text, re.M):
                    files[user] = without(user, text, regex)
        elif keyword == 'Extends:':
            files[name] = without(name, before, rest)
        elif keyword == 'Rewrites:':
            old, new = rest.replace(r'\n', '\n').replace(r'\t', '\t').split('=> ')
            files[name] = before.replace(new, old.removesuffix(' '))
        if files.get(name) == before:
            sys.exit(f'{patch}: this line has no effect: {line}')
    return {name: text for name, text in after.items() if files.get(name) != text}


def main(out: Path, folders: list[Path], patches: list[Path]) -> None:
    sources = {name: folder / name for patch in patches
               for name in re.findall(r'^(?:New-file|Replaces): (.*)', patch.read_text(), re.M)
               for folder in folders if (folder / name).exists()}
    files = {name: source.read_text() for name, source in sources.items()}
    for number, patch in reversed(list(enumerate(patches))):
        (out / str(number)).mkdir(parents=True)
        for name, text in undo(patch, files).items():
            version = out / str(number) / name
            version.parent.mkdir(parents=True, exist_ok=True)
            version.write_text(text)
            shutil.copymode(sources[name], version)


if __name__ == '__main__':
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2].split(':')],
         [Path(name) for name in sys.argv[3:]])
