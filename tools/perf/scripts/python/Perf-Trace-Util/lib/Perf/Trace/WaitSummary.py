# SPDX-License-Identifier: GPL-2.0
"""Add up waits by their place and by their lock, and print the longest."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Iterator, Mapping, NamedTuple, Optional

from Callchain import Path
from FlameGraph import printable

PLACE_FRAMES = 3  # waits are grouped by so many of their innermost frames
PATH_FRAMES = 12
THREADS_SHOWN = 4
RELEASERS_SHOWN = 3
INDENT = " " * 14


class Party(NamedTuple):
    """A thread that waits or wakes, and where. The tid is 0 for an interrupt, or if unknown."""

    name: str
    tid: int
    path: Path


@dataclass
class Totals:
    """Some waits. Each counter has nanoseconds."""

    count: int = 0
    time: int = 0
    longest: int = 0
    threads: Counter[int] = field(default_factory=Counter)
    paths: Counter[Path] = field(default_factory=Counter)
    waker_threads: Counter[int] = field(default_factory=Counter)
    wakers: Counter[tuple[str, Path]] = field(default_factory=Counter)

    def add(self, time: int, waiter: Party, waker: Optional[Party]) -> None:
        self.count += 1
        self.time += time
        self.longest = max(self.longest, time)
        self.threads[waiter.tid] += time
        self.paths[waiter.path] += time
        if waker and waker.path:
            self.wakers[waker.name, waker.path] += time
        if waker and waker.tid:
            self.waker_threads[waker.tid] += time

    def share(self, time: int) -> str:
        return f"{time / (self.time or 1):.0%}"

    def describe(self) -> Iterator[str]:
        yield (f"{count(self.count, 'wait')}, the longest {self.longest / 1e6:,.3f} ms, "
               f"in {self.list_threads(self.threads)}")
        if self.waker_threads:
            yield f"ended by {self.list_threads(self.waker_threads)}"

    def list_threads(self, threads: Counter[int]) -> str:
        if len(threads) == 1:
            return f"thread {next(iter(threads))}"
        shown = threads.most_common(THREADS_SHOWN)
        more = f" and {len(threads) - len(shown)} more" * (len(threads) > len(shown))
        return "threads " + ", ".join(f"{tid} ({self.share(time)})" for tid, time in shown) + more


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def place(path: Path) -> str:
    return " > ".join(path[-PLACE_FRAMES:])


def long_place(path: Path) -> str:
    return "... > " * (len(path) > PATH_FRAMES) + " > ".join(path[-PATH_FRAMES:])


def wait_details(totals: Totals) -> Iterator[str]:
    """The heading has the innermost frames, so add a path only if it has more."""
    yield from totals.describe()
    for path, time in totals.paths.most_common(1):
        if len(path) > PLACE_FRAMES:
            yield f"{totals.share(time)} waited in {long_place(path)}"
    for (_, path), time in totals.wakers.most_common(1):
        if len(path) > PLACE_FRAMES:
            yield f"{totals.share(time)} woken in {long_place(path)}"


def lock_details(totals: Totals) -> Iterator[str]:
    yield from totals.describe()
    for path, time in totals.paths.most_common(1):
        yield f"{totals.share(time)} waited in {long_place(path)}"
    for (name, path), time in totals.wakers.most_common(RELEASERS_SHOWN):
        yield f"{totals.share(time)} released by {name} in {long_place(path)}"


class WaitSummary:
    def __init__(self) -> None:
        # Idle threads wait longest of all, mostly for timers, and would hide the others.
        self.for_threads: dict[str, Totals] = defaultdict(Totals)
        self.others: dict[str, Totals] = defaultdict(Totals)
        self.locks: dict[str, Totals] = defaultdict(Totals)

    def add(self, time: int, waiter: Party, cause: str, waker: Optional[Party], lock: str) -> None:
        """Add a wait. cause says how it ended, without brackets; lock is empty if it had none."""
        if waker and waker.path:
            cause += f" at {place(waker.path)}"
        table = self.for_threads if waker and (waker.tid or waker.path) else self.others
        table[f"{waiter.name}: {place(waiter.path)} [{cause}]"].add(time, waiter, waker)
        if lock:
            self.locks[lock].add(time, waiter, waker)

    def print_table(self, title: str, table: Mapping[str, Totals], entries: int) -> None:
        details = lock_details if table is self.locks else wait_details
        print(title)
        for heading in sorted(table, key=lambda key: -table[key].time)[:entries]:
            print(f"{table[heading].time / 1e9:10.3f} s  {printable(heading)}")
            for line in details(table[heading]):
                print(INDENT + printable(line))
        print()

    def print(self, entries: int) -> None:
        # A futex that no thread has released is most often where an idle thread sleeps.
        self.locks = {name: lock for name, lock in self.locks.items() if lock.waker_threads}
        for title, table in (("Waits for other threads:", self.for_threads),
                             ("Other waits:", self.others), ("Locks:", self.locks)):
            if table:
                self.print_table(title, table, entries)
