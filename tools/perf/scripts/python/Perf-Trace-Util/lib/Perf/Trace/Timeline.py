# SPDX-License-Identifier: GPL-2.0
"""Write a timeline in the Trace Event Format, which Perfetto opens.

Each thread has a track, on which each frame of its stack is a slice nested in its caller's.
Times are in nanoseconds, and must come in order for each thread.
"""

import json
from dataclasses import dataclass
from typing import Mapping

from FlameGraph import Frame, Stack

Point = tuple[int, int, int]  # pid, tid and time


@dataclass
class Track:
    name: str = ""
    open: Stack = ()  # the slices that have begun and not yet ended
    since: int = 0    # the time of the last event
    until: int = 0    # when the open slices end, unless a later sample extends them


class Timeline:
    def __init__(self, path: str) -> None:
        self.out = open(path, "w", encoding="ascii")
        self.out.write('{"displayTimeUnit":"ms","traceEvents":[')
        self.separator = "\n"
        self.tracks: dict[tuple[int, int], Track] = {}
        self.arrows = 0

    def emit(self, phase: str, point: Point, **fields: object) -> None:
        event = {"ph": phase, "pid": point[0], "tid": point[1], "ts": point[2] / 1000, **fields}
        self.out.write(self.separator + json.dumps(event, separators=(",", ":")))
        self.separator = ",\n"

    def name(self, pid: int, tid: int, name: str) -> None:
        track = self.tracks.setdefault((pid, tid), Track())
        if track.name != name:
            track.name = name
            self.emit("M", (pid, tid, 0), name="thread_name", args={"name": name})
            if pid == tid:
                self.emit("M", (pid, tid, 0), name="process_name", args={"name": name})

    def move(self, point: Point, stack: Stack) -> None:
        """Make stack the open slices. The frames that it shares with the last stack stay open."""
        track = self.tracks[point[:2]]
        track.since = max(track.since, point[2])
        point = (point[0], point[1], track.since)
        shared = 0
        while shared < min(len(stack), len(track.open)) and stack[shared] == track.open[shared]:
            shared += 1
        for _ in track.open[shared:]:
            self.emit("E", point)
        for frame in stack[shared:]:
            self.emit("B", point, name=frame.name, cat=frame.kind)
        track.open = stack

    def run(self, pid: int, tid: int, start: int, end: int, stack: Stack) -> None:
        """Add a CPU sample.

        Its slices last until the next sample, or only until end if the next comes more than
        a sampling period after end.
        """
        track = self.tracks[pid, tid]
        if start - track.until > end - start:
            self.move((pid, tid, track.until), ())
        self.move((pid, tid, start), stack)
        track.until = end

    def wait(self, pid: int, tid: int, start: int, end: int, stack: Stack, why: Frame,
             details: Mapping[str, object]) -> None:
        track = self.tracks[pid, tid]
        if track.until < start:
            self.move((pid, tid, track.until), ())
        self.move((pid, tid, start), stack)
        self.emit("B", (pid, tid, track.since), name=why.name, cat=why.kind, args=details)
        track.open = (*stack, why)
        self.move((pid, tid, end), ())
        track.until = end

    def arrow(self, source: Point, target: Point, name: str) -> None:
        self.arrows += 1
        self.emit("X", source, name=name, cat="wake", dur=0, bind_id=self.arrows, flow_out=True)
        self.emit("X", target, name="runs", cat="wake", dur=0, bind_id=self.arrows, flow_in=True)

    def close(self) -> None:
        for (pid, tid), track in self.tracks.items():
            self.move((pid, tid, track.until), ())
        self.out.write("\n]}\n")
        self.out.close()
