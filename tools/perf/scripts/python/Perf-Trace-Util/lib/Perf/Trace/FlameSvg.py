# SPDX-License-Identifier: GPL-2.0
"""Write a flame graph as one SVG file that has no script and loads nothing."""

import zlib
from dataclasses import dataclass, field
from html import escape
from typing import Iterator, Mapping, NamedTuple

WIDTH, ROW, MARGIN, HEADING = 1400, 17, 10, 40
CHARACTER = 7.3  # the width of a character, in pixels
NARROWEST = 0.2  # boxes narrower than this, in pixels, are left out
HUES = {"thread": 0, "user": 205, "kernel": 250, "wait": 40, "waker": 150}


class Frame(NamedTuple):
    name: str
    kind: str  # a key of HUES


Stack = tuple[Frame, ...]  # outermost first


@dataclass
class Node:
    nanoseconds: int = 0
    children: dict[Frame, "Node"] = field(default_factory=dict)


def printable(name: str) -> str:
    """Escape control characters, since a traced program can put anything in a name."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def boxes(root: Node) -> Iterator[tuple[Frame, int, int, int]]:
    """Yield the frame, depth, start and length of each box.

    This is a loop because a stack can be deeper than Python's recursion limit.
    """
    todo = [(Frame("all", "thread"), root, 0, 0)]
    while todo:
        frame, node, depth, start = todo.pop()
        yield frame, depth, start, node.nanoseconds
        for child_frame, child in sorted(node.children.items(), key=lambda item: item[0]):
            if child.nanoseconds * WIDTH > NARROWEST * root.nanoseconds:
                todo.append((child_frame, child, depth + 1, start))
            start += child.nanoseconds


def colour(frame: Frame) -> str:
    shade = zlib.crc32(frame.name.encode(errors="replace")) % 12
    return f"hsl({HUES[frame.kind]},{0 if frame.kind == 'thread' else 65}%,{70 + shade}%)"


def write_flame_graph(path: str, title: str, times: Mapping[Stack, int]) -> None:
    """Draw a graph in which the width of each stack is its time, given in nanoseconds."""
    root = Node()
    for stack, nanoseconds in times.items():
        node = root
        node.nanoseconds += nanoseconds
        for frame in stack:
            node = node.children.setdefault(frame, Node())
            node.nanoseconds += nanoseconds

    found = list(boxes(root))
    total = root.nanoseconds or 1
    height = HEADING + ROW * (1 + max(box[1] for box in found)) + MARGIN
    with open(path, "w", encoding="utf-8") as out:
        print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 2 * MARGIN}" '
              f'height="{height}" font-family="monospace" font-size="12">\n'
              f'<rect width="100%" height="100%" fill="white"/>\n'
              f'<text x="{MARGIN}" y="24" font-size="16">{escape(title)}</text>', file=out)
        for frame, depth, start, length in found:
            x, y = MARGIN + WIDTH * start / total, height - MARGIN - ROW * (depth + 1)
            width, name = WIDTH * length / total, printable(frame.name)
            room = int((width - 4) / CHARACTER)
            label = name if len(name) <= room else name[:room - 2] + ".." if room > 3 else ""
            print(f'<g><title>{escape(name)} ({length / 1e6:,.3f} ms, {length / total:.1%})</title>'
                  f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{ROW - 1}" '
                  f'fill="{colour(frame)}" stroke="white" stroke-width="0.3"/>'
                  f'<text x="{x + 2:.1f}" y="{y + 12}">{escape(label)}</text></g>', file=out)
        print("</svg>", file=out)
