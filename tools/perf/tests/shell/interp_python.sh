#!/bin/bash
# Python's frames in each command (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

# Only a kernel with CONFIG_UNWIND_USER_INTERP has this file.
[ -e /sys/kernel/tracing/user_interp_frames ] || exit 2
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || exit 2
perf check feature -q libtraceevent || exit 2

cat >"é x.py" <<'END'
import os, select, sys, time
def größe():
    os.getppid()
    while sys.argv[1] == "spin":
        pass
    if sys.argv[1] == "sleep":
        print(flush=True) or select.select([], [], [])
class A:
    def outer(self):
        list(map(lambda _: größe(), [0]))
größe.__code__ = größe.__code__.replace(co_qualname="größe\x1b[2J")
A().outer()
END
script=$dir/'é x.py'
inner='py::größe\033[2J'
whole="$inner py::A.outer.<locals>.<lambda> py::A.outer py::<module>"
event=(-e syscalls:sys_enter_getppid)

# Prints the Python functions in the file "out", without their file.
functions() {
	grep -o "py::[^ ]*:$script" out | sed "s|:$script||" | paste -s -d ' '
}

show() {
	perf script --kallsyms /dev/null --no-inline -F ip,sym,srcline "$@" >out 2>err
}

echo "perf record and perf script"
perf record -q -B "${event[@]}" --call-graph sframe -o perf.data python3 "$script" once
show
same "$(functions)" "$whole"
same "$(grep -o '^ *é x.py:[0-9]*' out | cut -d : -f 2 | paste -s -d ' ')" "3 10 10 12"
# map() is written in C, so the lambda runs in a second call of the interpreter's loop.
same "$(grep -o '_PyEval_EvalFrameDefault\|<lambda>\|<module>' out | paste -s -d ' ')" \
	"_PyEval_EvalFrameDefault <lambda> _PyEval_EvalFrameDefault <module>"

echo "--hide-interpreter"
show --hide-interpreter
same "$(functions) $(grep -c _PyEval out || true)" "$whole 0"

echo "--no-interpreter-frames, when reading and when recording"
show --no-interpreter-frames
same "$(grep -c py:: out || true) $(grep -c _PyEval_EvalFrameDefault out)" "0 2"
perf record -q -B "${event[@]}" --call-graph sframe --no-interpreter-frames -o native.data \
	python3 "$script" once
show -i native.data
same "$(grep -c py:: out || true) $(grep -c _PyEval_EvalFrameDefault out)" "0 2"

echo "perf report"
perf report --kallsyms /dev/null --stdio --no-children -g folded,0,callee >out 2>err
same "$(functions)" "$whole"

echo "perf inject"
perf inject --merge-callchains -i perf.data -o merged.data
show -i merged.data
same "$(functions)" "$whole"

echo "perf trace"
perf trace --call-graph sframe "${event[@]}" -o out python3 "$script" once 2>err
same "$(functions)" "$whole"

echo "perf ftrace stack"
perf ftrace stack "${event[@]}" -- python3 "$script" once >out 2>err
same "$(functions)" "$whole"

echo "perf stack"
python3 "$script" sleep >ready &
eventually test -s ready
eventually all_asleep $!
perf stack -p $! >out 2>err
same "$(functions)" "$whole"

echo "perf top"
python3 "$script" spin &
on_terminal '' '\d\d\.\d\d%[^\n]* py::A.outer' \
	perf top --stdio -d 1 -e cpu-clock:u --call-graph sframe -p $!
