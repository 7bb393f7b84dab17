# SPDX-License-Identifier: GPL-2.0
"""Why did a thread wait, and who woke it?

    perf script offcpu COMMAND

or, to keep the recording:

    perf script record offcpu COMMAND
    perf script report offcpu
"""

import argparse
import os
import stat
import sys
import time
from collections import Counter
from dataclasses import dataclass
from typing import Optional

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

from Callchain import Fields, Path, read_own_path, read_stack
from FlameGraph import Frame, Stack, flame_graph, printable
from Timeline import Timeline
from WaitSummary import Party, WaitSummary, count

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
# The commands of futex() that wait for a lock: WAIT, LOCK_PI, WAIT_BITSET and LOCK_PI2
FUTEX_COMMAND, FUTEX_WAITS = 0x7f, (0, 6, 9, 13)
# These wait on a futex too, but for an event, not for a lock.
NOT_LOCKS = ("pthread_cond_", "pthread_barrier_", "pthread_clockjoin", "pthread_join",
             "py::Condition.wait:", "py::Thread.join:", "Condvar::wait", "std::thread::park",
             "runtime.notesleep", "runtime.notetsleep")
UNSEEN = "waker not recorded"
OUTSIDER = "a task outside this PID namespace"


@dataclass
class Wake:
    """A wake-up, with the ids, name and stack of the waker."""

    time: int
    pid: int
    tid: int      # 0 if the waker is an interrupt, is exiting, or is in another PID namespace
    name: str
    stack: Stack
    path: Path = ()


@dataclass
class Wait:
    """A thread's time off the CPU, not yet ended. lock is empty unless it waits for one."""

    start: int
    stack: Stack
    preempted: bool
    path: Path
    lock: str


@dataclass
class Thread:
    pid: int
    tid: int
    comm: str = ""
    is_user: bool = False
    futex: int = 0  # the address that its present system call waits on
    wait: Optional[Wait] = None
    wake: Optional[Wake] = None


def interrupt_part(stack: Stack) -> Stack:
    """Keep only the interrupt's frames: the interrupted code did not cause the wake-up."""
    for i in reversed(range(len(stack))):
        if stack[i].kind != "kernel":
            return stack[i + 1:]
        if stack[i].name.startswith(("asm_sysvec_", "asm_common_interrupt", "handle_softirqs")):
            return stack[i:]
    return stack


def cause(wait: Wait, wake: Optional[Wake], ended: bool) -> str:
    if wait.preempted:
        return "preempted"
    if wake:
        return f"woken by {wake.name}"
    return UNSEEN if ended else "still waiting"


def is_exit(wake: Optional[Wake]) -> bool:
    """Whether the kernel woke the thread because the waker exits, as it does for pthread_join()."""
    return wake is not None and any(frame == Frame("do_exit", "kernel") for frame in wake.stack)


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
        self.summary = WaitSummary()
        self.lock_names: dict[tuple[int, str, int], str] = {}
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
            thread.wait, thread.futex = None, 0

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
        thread.is_user |= bool(stack) and stack[0].kind != "kernel"
        if (not thread.is_user and not self.options.kernel_threads or
                self.options.comm and thread.comm not in self.options.comm):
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

    def futex_call(self, sample: Fields, address: int) -> None:
        """Note the futex that a thread's system call waits on, or 0 for none."""
        pid, tid = sample["sample"]["pid"], sample["sample"]["tid"]
        if self.is_wanted(pid, tid):
            thread = self.threads.setdefault(tid, Thread(pid, tid))
            self.drop_wait(thread)
            thread.futex = address

    def lock_name(self, thread: Thread, stack: Stack, context: object) -> str:
        if not thread.futex or any(name in frame.name for frame in stack for name in NOT_LOCKS):
            return ""
        # The thread's name tells the programs apart that a process has run.
        key = thread.pid, thread.comm, thread.futex
        if key not in self.lock_names:
            name, offset = perf_variable(context, thread.futex) or ("a lock", 0)
            name += f"+{offset:#x}" if offset else ""
            self.lock_names[key] = f"{name} at {thread.futex:#x} in process {thread.pid}"
        return self.lock_names[key]

    def switch_out(self, fields: Fields, sample: Fields, context: object) -> None:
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
            preempted = not fields["prev_state"] & ASLEEP
            thread.wait = Wait(now, stack, preempted, read_own_path(sample),
                               "" if preempted else self.lock_name(thread, stack, context))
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
            wake = Wake(waker["time"], 0, 0, "an exiting task" if waker["tid"] else OUTSIDER, stack,
                        read_own_path(sample))
        else:
            wake = Wake(waker["time"], waker["pid"], waker["tid"], sample["comm"], stack,
                        read_own_path(sample))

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

        reason = cause(wait, wake, ended)
        why = Frame(f"[{reason}]", "wait")
        # In the flame graph, the waker's stack sits upside down on the sleeper's, so that the
        # function that woke the thread is next to the function that slept.
        waker = tuple(Frame(frame.name, "waker") for frame in reversed(wake.stack)) if wake else ()
        self.waited[(Frame(thread.comm, "thread"), *wait.stack, why, *waker)] += now - wait.start
        self.summary.add(now - wait.start, Party(thread.comm, thread.tid, wait.path), reason,
                         Party(wake.name, wake.tid, wake.path) if wake else None,
                         "" if wait.lock and is_exit(wake) else wait.lock)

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

        with open(self.options.output, "w", encoding="utf-8") as out:
            out.write(flame_graph("Time off the CPU", self.waited, "nanoseconds",
                                  html=self.options.output.endswith(".html")))
        if self.options.folded:
            with open(self.options.folded, "w", encoding="utf-8") as out:
                for stack, nanoseconds in sorted(self.waited.items()):
                    names = (printable(frame.name).replace(";", ":") for frame in stack)
                    print(";".join(names), nanoseconds // 1000, file=out)

        if not self.waited:
            print("No waits were recorded. Record with 'perf script record offcpu'.")
        self.summary.print(self.options.lines)
        self.print_omissions()
        unseen = Frame(f"[{UNSEEN}]", "wait")
        if not self.whole_cpus and any(unseen in stack for stack in self.waited):
            print("Without -a, timers, devices and other programs are not seen as wakers.")
        print(f"Wrote the flame graph {self.options.output} "
              f"and the timeline {self.options.timeline}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="perf script report offcpu",
        description="Show why threads waited, and who woke them.",
        epilog="'perf script record offcpu' makes the recording, and 'perf script offcpu' also "
               "reports on it. Both take a command and the options of 'perf record', such as -a.")
    add = parser.add_argument
    add("-i", "--input", help="the recording (default: perf.data)")
    add("-o", "--output", default="offcpu.svg", help="the flame graph (default: %(default)s)")
    add("--timeline", default="offcpu.json", help="for Perfetto (default: %(default)s)")
    add("--folded", metavar="FILE", help="also write a line for each stack, in microseconds")
    add("--lines", type=int, default=SUMMARY_LINES,
        help="the entries in each list of the summary")
    add("-p", "--pid", type=int, action="append", help="show only this process's waits")
    add("--comm", metavar="NAME", action="append", help="show only the threads with this name")
    add("--kernel-threads", action="store_true", help="show the kernel's own threads too")
    return parser.parse_args()


try:
    analysis = Analysis(parse_options())
except OSError as error:
    sys.exit(f"offcpu: {error}")

# Only perf has this module, and --help has to work without perf.
from perf_trace_context import common_flags, perf_variable  # type: ignore[import]


# perf script calls the functions below, by these names.

def process_event(sample: Fields) -> None:
    analysis.last_time = sample["sample"]["time"]
    if sample["ev_name"].startswith(("cpu-clock", "task-clock")):
        analysis.cpu_sample(sample)


def trace_unhandled(event: str, context: object, fields: Fields, sample: Fields) -> None:
    analysis.last_time = sample["sample"]["time"]
    if event == "sched__sched_switch":
        analysis.switch_out(fields, sample, context)
    elif event == "sched__sched_waking":
        analysis.waking(fields, sample, bool(common_flags(context) & IN_INTERRUPT))
    elif event == "syscalls__sys_enter_futex":
        waits = fields["op"] & FUTEX_COMMAND in FUTEX_WAITS
        analysis.futex_call(sample, fields["uaddr"] if waits else 0)
    elif event == "syscalls__sys_exit_futex":
        analysis.futex_call(sample, 0)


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
        if not analysis.options.comm or name in analysis.options.comm:
            analysis.silent.add(tid)


def callchain_deferred(now: int, *_rest: int) -> None:
    analysis.last_time = now


def trace_end() -> None:
    try:
        analysis.finish()
    except OSError as error:
        sys.exit(f"offcpu: {error}")
