# SPDX-License-Identifier: GPL-2.0
"""Usage: calls.py LOG ROUNDS [SEED]

Goes down random paths, each a series of the ways in which one Python function can come to call
another, and has a mark at the end.  libhop.so must be in the current directory.
"""

import contextlib
import ctypes
import gc
import os
import random
import signal
import sys
import threading

import marks
from marks import mark

CALLBACK = ctypes.CFUNCTYPE(None)
hop = ctypes.CDLL("./libhop.so").hop
NAMES = ["plain", "größe", "функция", "関数", "\U00020000"]
FILES = ["made.py", "/données/é.py", "文件.py", "\U0001f40d.py", "a\nb\x1b[0m.py", "\udcff.py",
         "a:b;c (d).py"]
# CPython's own perf support fails on a name that is not UTF-8.
if "perf" in sys._xoptions:
    FILES.remove("\udcff.py")


def go(path):
    if path:
        path[0](path[1:])
    else:
        mark()


def direct(path):
    go(
        path
    )


def closure(path):
    def inner():
        go(path)
    (lambda: inner())()


class Thing:
    def __init__(self, path):
        self.path = path

    def method(self):
        go(self.path)

    @property
    def attribute(self):
        go(self.path)

    def __getitem__(self, key):
        go(self.path)


class Built:
    def __init__(self, path):
        go(path)


class Dying(Thing):
    def __del__(self):
        go(self.path)


def special_methods(path):
    [lambda: Thing(path).method(), lambda: Thing(path).attribute, lambda: Thing(path)[0],
     lambda: Built(path), lambda: Dying(path) and None][len(path) % 5]()


def counts(path):
    try:
        yield 1
    except KeyError:
        pass
    go(path)
    yield 2


def delegates(path):
    yield from counts(path)


def generator(path):
    for _ in delegates(path):
        pass


def thrown_into(path):
    running = delegates(path)
    next(running)
    running.throw(KeyError())


def comprehension(path):
    return [sum(go(path) or 0 for _ in "a") for _ in "a"]


class Pause:
    def __await__(self):
        yield


async def produces(path):
    await Pause()
    go(path)
    yield


async def consumes(path):
    async for _ in produces(path):
        pass


def coroutine(path):
    running = consumes(path)
    with contextlib.suppress(StopIteration):
        while True:
            running.send(None)


def handler(path):
    try:
        raise ValueError
    except ValueError:
        go(path)


def builtin(path):
    sorted([0], key=lambda _: go(path))


def through_c(path):
    hop(CALLBACK(lambda: go(path)))


def short_lived(path):
    """Most of these get the address of the one before, and some its name and size as well."""
    before = random.randrange(3)
    name = random.choice(NAMES) + str(random.randrange(3))
    source = f"def {name}(go, path):\n" + "\n" * before + "    x = 1\n" + \
             "\n" * (2 - before) + "    go(path)\n" + "\n" * random.randrange(2)
    if random.randrange(2):
        source = source.replace("    go(path)", "\n    go(path)")
    space = {}
    exec(compile(source, random.choice(FILES), "exec"), space)
    space.pop(name)(go, path)


def recurse(depth):
    return recurse(depth - 1) if depth else mark()


def wander(rounds):
    ways = [direct, closure, special_methods, generator, thrown_into, comprehension, coroutine,
            handler, builtin, through_c, short_lived, short_lived]
    for _ in range(rounds):
        go(random.choices(ways, k=random.randrange(6)))


def in_threads(rounds):
    threads = [threading.Thread(target=wander, args=(rounds // 4,)) for _ in range(4)]
    for thread in threads:
        thread.start()
        mark()
    for thread in threads:
        thread.join()


def in_child(rounds):
    if not os.fork():
        wander(rounds)
        os._exit(0)
    os.wait()


def in_subinterpreter():
    import _testcapi

    def run(source):
        return _testcapi.run_in_subinterp(source.format(marks.describe(sys._getframe())))

    assert not run("import sys; sys.path.insert(0, {!r})\n".format(sys.path[0]) +
                   "import itertools, marks\nmarks.numbers = itertools.count(1 << 30)\n"
                   "marks.outer = {!a}\nfor _ in range(5): marks.mark()")


def main():
    rounds = int(sys.argv[2])
    random.seed(sys.argv[3] if len(sys.argv) > 3 else 1)
    marks.start(sys.argv[1])
    # A collection can begin in a frame that is only half set up.
    gc.callbacks.append(lambda phase, _: phase == "start" and mark())
    signal.signal(signal.SIGUSR1, lambda *_: mark())

    wander(rounds // 2)
    signal.raise_signal(signal.SIGUSR1)
    recurse(900)
    in_child(rounds // 8)
    in_threads(rounds // 4)
    thread = threading.Thread(target=in_child, args=(rounds // 8,))
    thread.start()
    thread.join()
    in_subinterpreter()
    gc.callbacks.clear()


main()
