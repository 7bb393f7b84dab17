# SPDX-License-Identifier: GPL-2.0
"""Helpers for the benchmarks.  Each benchmark prints lines of fields between tabs:

    heading TEXT
    row TITLE OURS GOAL CEILING PEER=VALUE...

GOAL, which may be empty, is the most that OURS may be as a multiple of the first peer.
CEILING, which may be empty too, is the multiple above which the row has regressed: the measured
ratio, plus 2% for a count of instructions or about a half for a time.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
PERF = BUILD / "bin/perf"
# The architecture to measure, or "" for x86-64
FOREIGN = os.environ.get("BENCH_ARCH", "")
OUT = BUILD / FOREIGN / "bench"

os.environ["PATH"] = f"/usr/sbin:/usr/bin:/sbin:/bin:{os.environ.get('PATH', '')}"
os.environ.pop("DEBUGINFOD_URLS", None)
os.environ.update(CCACHE_BASEDIR=str(BUILD), CCACHE_NOHASHDIR="1")

# How the programs are built for each way to unwind them
CFLAGS = {
    "fp": ["-mbackchain" if FOREIGN == "s390x" else "-fno-omit-frame-pointer"],
    "own": ["-fomit-frame-pointer", "-Wa,--gsframe"],
    "side": ["-fomit-frame-pointer"],
}
CC1 = subprocess.getoutput("gcc -print-prog-name=cc1")
# One client and no timers, so that the server's work is the same each time.
REDIS = """
ln -sf /usr/bin/redis-check-rdb /run/redis-server
/run/redis-server --port 0 --unixsocket /run/socket --save '' --hz 1 &
until [ -S /run/socket ]; do sleep 1; done
redis-benchmark -s /run/socket -q -n 3000 -c 1 -t set,get,lpush,sadd,zadd,lrange_100
redis-cli -s /run/socket shutdown
wait
"""


def cc1(source: Path) -> list[str]:
    return [CC1, "-quiet", "-O2", "-D_GNU_SOURCE", "-imultiarch", "x86_64-linux-gnu", str(source),
            "-o", "/dev/null"]


JOBS = {
    "python3": ["/usr/bin/python3", "-B", str(ROOT / "harness/lib/workload.py")],
    "cc1": cc1(ROOT / "harness/suites/frames/kinds.c"),
    "redis": ["bash", "-c", REDIS],
}
JOB_FILES = ["/usr/bin/python3", CC1, "redis-check-rdb", "redis-cli", "redis-benchmark", "ln",
             "sleep"]


def heading(text: str) -> None:
    print(f"heading\t{text}", flush=True)


def row(title: str, ours: float, peers: dict[str, float], goal: float | None = None,
        ceiling: float | None = None) -> None:
    print("row", title, ours, *("" if limit is None else f"{limit:g}" for limit in (goal, ceiling)),
          *(f"{name}={value}" for name, value in peers.items()), sep="\t", flush=True)


def run(*command: object, env: dict[str, str] | None = None) -> str:
    """Runs a command in build/bench, and returns its output."""
    OUT.mkdir(parents=True, exist_ok=True)
    return subprocess.run([str(word) for word in command], cwd=OUT, check=True, text=True,
                          env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE).stdout


def guest(script: str, *options: str, icount: bool = True) -> dict[str, list[float]]:
    """Runs a script in a guest.  Each line of its output is a name and numbers."""
    output = run(ROOT / "harness/vm", "--arch", FOREIGN or "x86_64", *options,
                 *(["--icount"] if icount else []), "--", "bash", "-ec", script)
    return {name: [float(number) for number in numbers]
            for name, *numbers in map(str.split, output.splitlines())}


def prepare(*files: str) -> str:
    """A line for a script that reads programs and their libraries, and caches their tables.

    The instruction clock leaps ahead while the guest waits for a host's file.  A task that was
    waiting for a side table would then time out.
    """
    return (f"files=$(type -P bash {' '.join(files)} || true); "
            "files+=$(echo; ldd $files | grep -o '/[^ ]* ' | sort -u); "
            "cat $files $(type -P perf) >/dev/null; perf sframe convert -q $files")


def compile_c(output: str, source: Path, *options: object) -> None:
    cc = run("bash", "-c", '. "$0"; use_arch "$1"; sframe_cc', ROOT / "harness/lib/common.sh",
             FOREIGN or "x86_64").split()
    run("ccache", *cc, "-O2", "-Wall", *options, "-c", source, "-o", f"{output}.o")
    run(*cc, f"{output}.o", *options, "-o", output)


def build_library(way: str, functions: int, copies: int = 1) -> str:
    """Builds functions for the program "chain", and returns the names of the files."""
    names = [f"./{way}-{functions}-{copy}.so" for copy in range(copies)]
    compile_c(names[0], HERE / "programs/links.c", *CFLAGS[way], "-fPIC", "-shared",
              f"-DLINKS=LINKS_{functions}")
    for name in names[1:]:
        shutil.copy(OUT / names[0], OUT / name)
    return " ".join(names)


def build_chain(way: str) -> str:
    compile_c(f"chain-{way}", HERE / "programs/chain.c", *CFLAGS[way])
    return f"./chain-{way}"


def whole_share(recording: str) -> float:
    """The percentage of whole stacks, among the samples that have a user stack."""
    samples, whole, *_ = run(ROOT / "harness/lib/stacks.py", "--all", "--perf", PERF,
                             recording).split()
    return 100 * int(whole) / int(samples)


def cost(*command: object, turns: int = 5) -> tuple[float, float]:
    """A command's milliseconds and peak MB, natively, in its fastest turn."""
    def turn() -> tuple[float, float]:
        start = time.monotonic()
        with subprocess.Popen([str(word) for word in command], cwd=OUT, stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, str(command))
        return 1000 * (time.monotonic() - start), usage.ru_maxrss / 1000

    OUT.mkdir(parents=True, exist_ok=True)
    return min(turn() for _ in range(turns))
