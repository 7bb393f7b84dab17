# SPDX-License-Identifier: GPL-2.0
"""Write a flame graph as one SVG or HTML file that loads nothing.

The file has the first view as plain SVG, for viewers that run no script. It also has the whole
tree as data, from which flamegraph.js draws the views that zooming and searching ask for.
"""

import json
import zlib
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Optional

WIDTH, ROW, FOOTER = 1400, 17, 92  # in pixels
NARROWEST = 0.2  # boxes narrower than this, in pixels, are drawn only after zooming
NARROWEST_NAMED = 20
SHADES = 5
# The hue of each kind of frame, or None for grey
HUES = {"thread": None, "native": 205, "inlined": 175, "kernel": 270, "Python": 50, "Java": 110,
        "PHP": 315, "generated": 25, "incomplete": 0, "wait": 40, "waker": 150}
CHANGE_HUES = {"more": 0, "same": None, "less": 215}
# perf's made-up DSOs
DSO_KINDS = {"[python]": "Python", "[java]": "Java", "[php]": "PHP", "[jvm]": "generated",
             "[jit]": "generated", "[perf]": "incomplete"}


class Frame(NamedTuple):
    name: str
    kind: str  # a key of HUES


Stack = tuple[Frame, ...]  # outermost first
ROOT = Frame("all", "thread")


@dataclass
class Node:
    """In a comparison, each stack is as wide as the larger of its two values."""

    width: int = 0
    value: int = 0
    before: int = 0
    children: dict[Frame, "Node"] = field(default_factory=dict)


class Box(NamedTuple):
    depth: int
    start: int
    frame: Frame
    node: Node


def frame_kind(dso: str, kernel: bool, inlined: bool) -> str:
    if kernel:
        return "kernel"
    return DSO_KINDS.get(dso, "inlined" if inlined else "native")


def printable(name: str) -> str:
    """Escape control characters, since a traced program can put anything in a name."""
    if name.isprintable():
        return name
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def amount(value: int, unit: str) -> str:
    return f"{value / 1e6:,.3f} ms" if unit == "nanoseconds" else f"{value:,}"


def make_tree(values: Mapping[Stack, int], before: Mapping[Stack, int]) -> Node:
    top = Node()
    for stack in values.keys() | before.keys():
        new, old, node = values.get(stack, 0), before.get(stack, 0), top
        for frame in ROOT, *stack:
            node = node.children.get(frame) or node.children.setdefault(frame, Node())
            node.width += max(new, old)
            node.value += new
            node.before += old
    return top.children.get(ROOT, top)


def boxes(root: Node) -> Iterator[Box]:
    """Yield each box before its children. A stack can be too deep for recursion."""
    todo = [Box(0, 0, ROOT, root)]
    while todo:
        yield (box := todo.pop())
        start = box.start
        for frame in sorted(box.node.children):
            todo.append(Box(box.depth + 1, start, frame, box.node.children[frame]))
            start += todo[-1].node.width


class Drawing:
    def __init__(self, title: str, root: Node, unit: str, compares: bool) -> None:
        self.title, self.root, self.unit, self.compares = title, root, unit, compares
        self.boxes = list(boxes(root))
        kinds = {box.frame.kind for box in self.boxes}
        self.hues = CHANGE_HUES if compares else {k: HUES[k] for k in HUES if k in kinds}

    def style(self, box: Box) -> str:
        """Return the CSS class: a key of self.hues, and a shade from 0 for the lightest."""
        if not self.compares:
            shade = zlib.crc32(box.frame.name.encode(errors="replace")) % SHADES
            return f"{box.frame.kind}{shade}"
        new, old = box.node.value, box.node.before
        # The steps are tenths, so a change of less than a tenth is grey.
        steps = min(10 * abs(new - old) // max(new, old, 1), SHADES)
        return f"{'more' if new > old else 'less'}{steps - 1}" if steps else "same0"

    def style_sheet(self) -> str:
        step = 6 if self.compares else 3
        return "".join(f".{kind}{shade}>rect{{fill:hsl({hue or 0},{0 if hue is None else 70}%,"
                       f"{84 - step * shade}%)}}"
                       for kind, hue in self.hues.items() for shade in range(SHADES))

    def draw_box(self, box: Box, height: int) -> str:
        name, node, total = escape(printable(box.frame.name)), box.node, self.root.width or 1
        details = f"{amount(node.value, self.unit)}, {node.value / (self.root.value or 1):.1%}"
        if self.compares:
            details += f"; before {amount(node.before, self.unit)}"
        label = name if node.width * WIDTH >= NARROWEST_NAMED * total else ""
        return (f'<svg class="{self.style(box)}" x="{100 * box.start / total:.3f}%" '
                f'y="{height - FOOTER - ROW * (box.depth + 1)}" '
                f'width="{100 * node.width / total:.3f}%" height="{ROW}">'
                f'<title>{name} ({details})</title><rect width="100%" height="100%"/>'
                f'<text x="2" y="12">{label}</text></svg>')

    def draw_legend(self) -> Iterator[str]:
        x = 10
        for kind in self.hues:
            width = 8 * len(kind) + 8
            yield (f'<svg class="{kind}2" x="{x}" y="32" width="{width}" height="{ROW}">'
                   f'<rect width="100%" height="100%"/><text x="4" y="12">{kind}</text></svg>')
            x += width + 4

    def data(self) -> str:
        frames: dict[Frame, int] = {}
        rows = [(box.depth, box.start, box.node.width, box.node.value, box.node.before,
                 frames.setdefault(box.frame, len(frames)), self.style(box)) for box in self.boxes]
        text = json.dumps({"boxes": rows, "frames": [(printable(f.name), f.kind) for f in frames],
                           "unit": self.unit, "compares": self.compares, "row": ROW,
                           "footer": FOOTER, "narrowest": NARROWEST,
                           "narrowestNamed": NARROWEST_NAMED}, separators=(",", ":"))
        # No name may end the CDATA section or the script.
        return text.replace("<", "\\u003c").replace(">", "\\u003e")

    def lines(self) -> Iterator[str]:
        shown = [box for box in self.boxes
                 if box.node.width * WIDTH >= NARROWEST * self.root.width]
        height = ROW * (2 + max(box.depth for box in shown)) + FOOTER
        yield (f'<svg xmlns="http://www.w3.org/2000/svg" id="graph" width="{WIDTH}" '
               f'height="{height}" font-family="monospace" font-size="12">')
        yield (f"<style>{self.style_sheet()}svg svg>rect{{stroke:white;stroke-width:0.6}}"
               "#boxes{cursor:pointer}#boxes text{pointer-events:none}"
               "#boxes .found>rect{fill:#f5e}.outer{opacity:0.5}</style>")
        yield '<rect width="100%" height="100%" fill="white"/><g id="boxes">'
        yield from (self.draw_box(box, height) for box in shown)
        yield f'</g><g id="footer" transform="translate(0 {height - FOOTER})">'
        yield f'<text x="10" y="22" font-size="15">{escape(printable(self.title))}</text>'
        yield from self.draw_legend()
        yield '<text id="status" x="340" y="74"></text></g>'
        yield f"<script><![CDATA[const data = {self.data()};"
        yield Path(__file__).with_name("flamegraph.js").read_text(encoding="utf-8")
        yield "]]></script></svg>"


def flame_graph(title: str, values: Mapping[Stack, int], unit: str, html: bool,
                before: Optional[Mapping[Stack, int]] = None) -> str:
    """Draw stacks as wide as their values. With before, the colours show what has changed."""
    drawing = Drawing(title, make_tree(values, before or {}), unit, before is not None)
    head = ('<!DOCTYPE html>\n<meta charset="utf-8">\n'
            f'<title>{escape(printable(title))}</title>\n<body style="margin: 0">\n')
    return (head if html else "") + "\n".join(drawing.lines()) + "\n"
