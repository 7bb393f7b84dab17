# SPDX-License-Identifier: GPL-2.0
"""Why did a thread wait, and who woke it?

    perf script offcpu COMMAND

or, to keep the recording:

    perf script record offcpu COMMAND
    perf script report offcpu
"""

import argparse
import os
import re
import stat
import sys
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, Optional

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

from FlameSvg import Frame, Stack, printable, write_flame_graph
from Timeline import Timeline
from perf_trace_context import common_flags  # type: ignore[import]

Fields = dict[str, Any]

# The bits of common_flags that mark a hard interrupt, a soft interrupt and an NMI.
IN_INTERRUPT = 0x08 | 0x10 | 0x40
# Bits of sched_switch's prev_state. If none of ASLEEP is set, the thread was preempted.
ASLEEP = 0xff
DEAD = 0x10 | 0x20
# Another CPU can wake a thread that is on its way to sleep, so the wake-up can be traced up to
# this long before the thread's switch out.
EARLY_WAKE_NS = 100_000
DAY_NS = 24 * 3600 * 10**9
SUMMARY_LINES = 5
INTERPRETERS = ("[python]", "[php]", "[java]")
UNSEEN = "[waker not recorded]"
OUTSIDER = "a task outside this PID namespace"


@dataclass
class Wake:
    """A wake-up, with the ids, name and stack of the waker, and its line if it is interpreted."""

    time: int
    pid: int
    tid: int      # 0 if the waker is an interrupt, is exiting, or is in another PID namespace
    name: str
    stack: Stack
    line: str = ""


@dataclass
class Wait:
    """A thread's time off the CPU, not yet ended. place names the functions that it waits in."""

    start: int
    stack: Stack
    preempted: bool
    place: str


@dataclass
class Thread:
    pid: int
    tid: int
    comm: str = ""
    is_user: bool = False
    wait: Optional[Wait] = None
    wake: Optional[Wake] = None


def read_stack(sample: Fields, inlined: bool = True) -> Stack:
    """Return the frames, outermost first, without those of the tracepoint's own code."""
    frames: list[Frame] = []
    for node in sample.get("callchain", ()):
        if node.get("sym_inlined") and not inlined:
            continue
        dso = node.get("dso", "")
        name = node["sym"]["name"] if "sym" in node else f"[{os.path.basename(dso) or 'unknown'}]"
        if frames or not name.startswith(("perf_trace_", "__traceiter_", "__schedule")):
            frames.append(Frame(name, "kernel" if node.get("kernel") else "user"))
    return tuple(reversed(frames))


def read_lines(sample: Fields) -> list[str]:
    """Return the frames of an interpreter as "FUNCTION (FILE:LINE)", outermost first."""
    lines = []
    for node in reversed(sample.get("callchain", ())):
        if node.get("dso") in INTERPRETERS and "sym" in node:
            # The symbol is LANGUAGE::FUNCTION:FILE, and PHP has "::" within a function's name.
            function = re.split("(?<!:):(?!:)", node["sym"]["name"].partition("::")[2])[0]
            lines.append(f"{function} ({node.get('sym_srcline', '?')})")
    return lines


def read_place(sample: Fields) -> str:
    """Name the three innermost user functions, for the summary.

    Inlined functions are left out, since they would crowd out their callers. If there are an
    interpreter's frames, those say more than the native ones.
    """
    user = [frame.name for frame in read_stack(sample, inlined=False) if frame.kind == "user"]
    return " > ".join((read_lines(sample) or user)[-3:])


def interrupt_part(stack: Stack) -> Stack:
    """Keep only the interrupt's frames: the interrupted code did not cause the wake-up."""
    for i in reversed(range(len(stack))):
        if stack[i].kind == "user":
            return stack[i + 1:]
        if stack[i].name.startswith(("asm_sysvec_", "asm_common_interrupt", "handle_softirqs")):
            return stack[i:]
    return stack


def cause(wait: Wait, wake: Optional[Wake], ended: bool) -> str:
    if wait.preempted:
        return "[preempted]"
    if wake:
        return f"[woken by {wake.name}{wake.line and ' at '}{wake.line}]"
    return UNSEEN if ended else "[still waiting]"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Analysis:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.threads: dict[int, Thread] = {}
        # A tracepoint's fields have the thread ids of the initial PID namespace, which are the
        # keys here. Samples have the ids of perf's namespace, which are the keys of self.threads.
        self.by_global_id: dict[int, Thread] = {}
        # The threads that existed before recording began and have had no event yet.
        self.silent: set[int] = set()
        self.began_earlier = 0
        self.end_lost = 0
        self.waited: Counter[Stack] = Counter()
        self.summary: Counter[str] = Counter()
        self.timeline = Timeline(options.timeline)
        self.last_time = 0
        self.whole_cpus = False
        self.began = time.monotonic_ns()
        self.live = options.input == "-" and stat.S_ISFIFO(os.fstat(0).st_mode)

    def is_wanted(self, pid: int, tid: int) -> bool:
        return tid > 0 and (not self.options.pid or pid in self.options.pid)

    def drop_wait(self, thread: Optional[Thread]) -> None:
        """Discard the open wait of a thread that is seen to run.

        The record of the switch that ended the wait was lost, so the length is unknown.
        """
        if thread and thread.wait:
            self.end_lost += 1
            thread.wait = None

    def thread(self, sample: Fields, stack: Stack) -> Optional[Thread]:
        """Return the thread that was sampled, or None if the options leave that thread out."""
        pid, tid = sample["sample"]["pid"], sample["sample"]["tid"]
        self.silent.discard(tid)
        if not self.is_wanted(pid, tid):
            return None
        thread = self.threads.get(tid)
        if not thread or thread.pid != pid:
            thread = self.threads[tid] = Thread(pid, tid)
        thread.comm = sample["comm"]
        thread.is_user |= bool(stack) and stack[0].kind == "user"
        if not thread.is_user and not self.options.kernel_threads:
            return None
        self.timeline.name(pid, tid, thread.comm)
        return thread

    def cpu_sample(self, sample: Fields) -> None:
        stack = read_stack(sample)
        thread = self.thread(sample, stack)
        if thread:
            self.drop_wait(thread)
            start = sample["sample"]["time"]
            self.timeline.run(thread.pid, thread.tid, start, start + sample["sample"]["period"],
                              stack)

    def switch_out(self, fields: Fields, sample: Fields) -> None:
        now = sample["sample"]["time"]
        if fields["prev_state"] & DEAD:
            # The sample of a thread's last switch may have no tid, so find the thread by the
            # tracepoint's prev_pid field.
            dead = self.by_global_id.pop(fields["prev_pid"], None)
            self.drop_wait(dead)
            self.threads.pop(dead.tid if dead else sample["sample"]["tid"], None)
            return
        stack = read_stack(sample)
        thread = self.thread(sample, stack)
        if thread:
            self.drop_wait(thread)
            self.by_global_id[fields["prev_pid"]] = thread
            thread.wait = Wait(now, stack, not fields["prev_state"] & ASLEEP, read_place(sample))
            if thread.wake and now - thread.wake.time > EARLY_WAKE_NS:
                thread.wake = None

    def switch_in(self, tid: int, now: int) -> None:
        if tid in self.silent:
            self.silent.remove(tid)
            self.began_earlier += 1
        if tid in self.threads:
            self.end_wait(self.threads[tid], now, ended=True)

    def waking(self, fields: Fields, sample: Fields, in_interrupt: bool) -> None:
        thread, waker = self.by_global_id.get(fields["pid"]), sample["sample"]
        if not thread:
            return
        stack = read_stack(sample)
        if in_interrupt or not fields["common_pid"]:
            wake = Wake(waker["time"], 0, 0, "an interrupt", interrupt_part(stack))
        elif waker["tid"] <= 0:
            wake = Wake(waker["time"], 0, 0, "an exiting task" if waker["tid"] else OUTSIDER, stack)
        else:
            wake = Wake(waker["time"], waker["pid"], waker["tid"], sample["comm"], stack,
                        " > ".join(read_lines(sample)[-3:]))

        # One wake-up can be sampled twice: by the waker's perf event, and by the sleeper's,
        # which gets no user stack. Keep the sample with the longer stack.
        old = thread.wake
        if not (old and thread.wait and old.time >= thread.wait.start and
                len(old.stack) > len(wake.stack)):
            thread.wake = wake

    def end_wait(self, thread: Thread, now: int, ended: bool) -> None:
        wait, wake = thread.wait, thread.wake
        thread.wait = thread.wake = None
        if not wait:
            return
        if wait.preempted:
            wake = None

        why = Frame(cause(wait, wake, ended), "wait")
        # In the flame graph, the waker's stack sits upside down on the sleeper's, so that the
        # function that woke the thread is next to the function that slept.
        waker = tuple(Frame(frame.name, "waker") for frame in reversed(wake.stack)) if wake else ()
        self.waited[(Frame(thread.comm, "thread"), *wait.stack, why, *waker)] += now - wait.start
        self.summary[f"{thread.comm}: {wait.place} {why.name}"] += now - wait.start

        details = {"waker stack": ";".join(frame.name for frame in wake.stack),
                   "then waited for a CPU (us)": (now - wake.time) / 1000} if wake else {}
        self.timeline.wait(thread.pid, thread.tid, wait.start, now, wait.stack, why, details)
        if wake and wake.tid and ended:
            self.timeline.name(wake.pid, wake.tid, wake.name)
            self.timeline.arrow((wake.pid, wake.tid, wake.time), (thread.pid, thread.tid, now),
                                f"wakes {thread.comm}")

    def end_time(self) -> int:
        """Return the time at which the recording ended.

        If all threads are asleep, the last event can be long before the end. A recording that
        has just been piped in ended when this script started, so use that time instead.
        """
        recent = self.live and not self.whole_cpus and 0 < self.began - self.last_time < DAY_NS
        return self.began if recent else self.last_time

    def summarize(self) -> None:
        for line, nanoseconds in self.summary.most_common(self.options.lines):
            print(f"{nanoseconds / 1e9:10.3f} s  {printable(line)}")

    def print_omissions(self) -> None:
        if self.end_lost:
            print(f"Left out: {count(self.end_lost, 'wait')} whose end was lost. "
                  "Record with a larger -m.")
        if self.began_earlier:
            print(f"Left out: {count(self.began_earlier, 'wait')} that began before the recording.")
        if self.silent:
            print(f"Left out: {count(len(self.silent), 'thread')} that never ran. "
                  "See 'perf stack'.")

    def finish(self) -> None:
        end = self.end_time()
        for thread in self.threads.values():
            self.end_wait(thread, end, ended=False)
        self.timeline.close()

        write_flame_graph(self.options.output, "Time off the CPU", self.waited)
        if self.options.folded:
            with open(self.options.folded, "w", encoding="utf-8") as out:
                for stack, nanoseconds in sorted(self.waited.items()):
                    names = (printable(frame.name).replace(";", ":") for frame in stack)
                    print(";".join(names), nanoseconds // 1000, file=out)

        if not self.waited:
            print("No waits were recorded. Record with 'perf script record offcpu'.")
        self.summarize()
        self.print_omissions()
        if not self.whole_cpus and any(Frame(UNSEEN, "wait") in stack for stack in self.waited):
            print("Without -a, timers, devices and other programs are not seen as wakers.")
        print(f"Wrote the flame graph {self.options.output} "
              f"and the timeline {self.options.timeline}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="perf script report offcpu",
                                     description="Show why threads waited, and who woke them.")
    add = parser.add_argument
    add("-i", "--input", help="the recording (default: perf.data)")
    add("-o", "--output", default="offcpu.svg", help="the flame graph (default: %(default)s)")
    add("--timeline", default="offcpu.json", help="for Perfetto (default: %(default)s)")
    add("--folded", metavar="FILE", help="also write a line for each stack, in microseconds")
    add("--lines", type=int, default=SUMMARY_LINES, help="the length of the summary")
    add("-p", "--pid", type=int, action="append", help="show only this process's waits")
    add("--kernel-threads", action="store_true", help="show the kernel's own threads too")
    return parser.parse_args()


try:
    analysis = Analysis(parse_options())
except OSError as error:
    sys.exit(f"offcpu: {error}")


# perf script calls the functions below, by these names.

def process_event(sample: Fields) -> None:
    analysis.last_time = sample["sample"]["time"]
    if sample["ev_name"].startswith(("cpu-clock", "task-clock")):
        analysis.cpu_sample(sample)


def trace_unhandled(event: str, context: object, fields: Fields, sample: Fields) -> None:
    analysis.last_time = sample["sample"]["time"]
    if event == "sched__sched_switch":
        analysis.switch_out(fields, sample)
    elif event == "sched__sched_waking":
        analysis.waking(fields, sample, bool(common_flags(context) & IN_INTERRUPT))


def context_switch(now: int, _cpu: int, _pid: int, tid: int, other_pid: int, _other_tid: int,
                   _machine: int, out: bool, *_rest: object) -> None:
    analysis.last_time = now
    analysis.whole_cpus |= other_pid >= 0
    if not out:
        analysis.switch_in(tid, now)


def thread_named(now: int, pid: int, tid: int, name: str, *_rest: object) -> None:
    # Names with time 0 are those that perf found in /proc when the recording began.
    if now:
        analysis.silent.discard(tid)
    # In "perf record -p PID -- sleep 5", perf also reports its own child, as "perf-exec". That
    # child only sets the length of the recording and is not traced, so skip it.
    elif analysis.is_wanted(pid, tid) and tid not in analysis.threads and name != "perf-exec":
        analysis.silent.add(tid)


def callchain_deferred(now: int, *_rest: int) -> None:
    analysis.last_time = now


def trace_end() -> None:
    try:
        analysis.finish()
    except OSError as error:
        sys.exit(f"offcpu: {error}")
