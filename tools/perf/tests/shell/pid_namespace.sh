#!/bin/bash
# Callchain names: tasks in a PID namespace, and those that never ran (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

perf check feature -q libtraceevent || exit 2
PERF_EXEC_PATH=$(realpath "$lib/../../..")
export PERF_EXEC_PATH
in_namespace=(unshare --pid --fork --mount-proc)

echo "perf ftrace stack refuses to guess at pids"
if "${in_namespace[@]}" perf ftrace stack -e sched:sched_switch -- true 2>err; then false; fi
grep -q 'PID namespace' err

perf check feature -q libpython || exit 0

echo "perf script offcpu finds the wakers in a PID namespace"
mkfifo outside
# shellcheck disable=SC2016 # the inner shell expands $0
"${in_namespace[@]}" perf script record offcpu -a -q -N -o perf.data -- \
	sh -c '"$0" queue; exec cat outside' "$program" >out 2>err &
eventually pgrep -fx 'cat outside' >out
sleep 3
eventually all_asleep "$(pgrep -fx 'cat outside')"
: >outside
wait $!
perf script report offcpu --folded folded >out 2>err
grep -q ';consume;.*;\[woken by <b>&producer.*;produce;' folded
grep -q '^cat;.*;\[woken by a task outside this PID namespace\]' folded

echo "It counts the threads that never ran"
"$program" sleep 3 >ready3 &
pid=$!
eventually test -s ready3
eventually all_asleep $pid
perf script record offcpu -q -B -o perf.data -p $pid -- true
perf script report offcpu >out 2>err
grep -q 'Left out: 3 threads that never ran' out
