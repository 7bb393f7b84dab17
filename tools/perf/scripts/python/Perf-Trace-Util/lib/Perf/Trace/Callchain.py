# SPDX-License-Identifier: GPL-2.0
"""Read the callchain that perf script passes to a handler: all of it, or the program's part."""

import os
import re
from functools import lru_cache
from typing import Any

from FlameGraph import Frame, Stack, frame_kind

Fields = dict[str, Any]
Path = tuple[str, ...]  # the names of frames, outermost first

TRACING = ("perf_trace_", "__traceiter_", "__schedule")
INTERPRETERS = ("[python]", "[php]", "[java]")
# Every wait ends in the runtime of its language, so these say nothing about the program.
RUNTIME_FILE = re.compile(r"/(lib(c|pthread|rt|stdc\+\+|c\+\+|gcc_s)(-[\d.]+)?\.so|ld-[^/]*\.so)"
                          r"[.\d]*$|^\[(vdso|perf|jvm)\]$")
RUNTIME_FUNCTION = re.compile(r"_start$|(std|core|alloc)::|runtime\.|java::(java|jdk|sun)\.|"
                              r"py::.*/lib/python3[^/]*/(?!(site|dist)-packages/)")
# perf names a function that has no symbol as FILE@OFFSET.
UNNAMED = re.compile(r".*@0x[0-9a-f]+$|\[")
ENOUGH_NAMES = 3


def name_of(node: Fields) -> str:
    if "sym" in node:
        return str(node["sym"]["name"])
    return f"[{os.path.basename(node.get('dso', '')) or 'unknown'}]"


def read_stack(sample: Fields) -> Stack:
    """Return the frames without those of the tracepoint's own code."""
    frames: list[Frame] = []
    for node in sample.get("callchain", ()):
        name = name_of(node)
        if frames or not name.startswith(TRACING):
            frames.append(Frame(name, frame_kind(node.get("dso", ""), "kernel" in node,
                                                 "sym_inlined" in node)))
    return tuple(reversed(frames))


@lru_cache(maxsize=1 << 16)
def is_runtime(dso: str, name: str) -> bool:
    return bool(RUNTIME_FILE.search(dso) or RUNTIME_FUNCTION.match(name))


def with_line(node: Fields) -> str:
    # The symbol is LANGUAGE::FUNCTION:FILE, and PHP has "::" within a function's name.
    function = re.split("(?<!:):(?!:)", name_of(node).partition("::")[2])[0]
    return f"{function} ({node.get('sym_srcline', '?')})"


def read_own_path(sample: Fields) -> Path:
    """Return the frames that tell most about the program, which are the first of these that exist:

    - an interpreter's, as "FUNCTION (FILE:LINE)", outside its standard library
    - any of an interpreter's
    - native ones outside the runtime, without the unnamed ones if enough have names
    - any user frames

    Inlined functions are left out, since they would crowd out their callers.
    """
    user = [node for node in reversed(sample.get("callchain", ()))
            if "kernel" not in node and "sym_inlined" not in node]
    interpreted = [node for node in user if node.get("dso") in INTERPRETERS and "sym" in node]
    nodes = interpreted or user
    nodes = [n for n in nodes if not is_runtime(n.get("dso", ""), name_of(n))] or nodes
    if interpreted:
        return tuple(map(with_line, nodes))
    names = tuple(map(name_of, nodes))
    named = tuple(name for name in names if not UNNAMED.match(name))
    return named if len(named) >= ENOUGH_NAMES else names
