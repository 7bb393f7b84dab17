#!/bin/bash
# Deferred callchains in perf stack (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

# For each stack that perf stack wrote to the file "out", prints the number of threads that share
# it and its frames in the test program, such as "2 left_side take_both".
groups() {
	awk '/^[0-9]+ thread/ { if (frames) print count frames; count = $1; frames = "" }
	     /a program\)/ && $2 !~ /^_start/ { sub(/\+0x.*/, "", $2); frames = " " $2 frames }
	     END { if (frames) print count frames }' out | sort
}

refused() {
	if "${@:2}" >out 2>&1; then false; fi
	grep -q -- "$1" out
}

as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups env "HOME=$dir/home")
chmod 755 "$dir"
mkdir -m 777 home

echo "Both sides of a deadlock, in a process whose main thread has exited"
"${as_nobody[@]}" "$program" deadlock 3 >ready &
pid=$!
eventually test -s ready
eventually all_asleep $pid
before=$(cat /proc/$pid/task/*/status | grep ctxt_switches)
deadlock=$'1 left_side take_both\n1 right_side take_both\n3 sleep_for_ever'

perf stack $pid >out 2>err
same "$(groups)" "$deadlock"
same "$(grep -c 'sys_futex+.*\[kernel\]' out) $(grep -c incomplete out || true)" "2 0"
same "$(cat /proc/$pid/task/*/status | grep ctxt_switches)" "$before"

perf stack -p $pid --no-group --no-kernel --srcline >out 2>err
same "$(groups | grep -c sleep_for_ever) $(grep -c kernel out || true)" "3 0"
grep -q 'take_both.* waiting_workload.c:[0-9]' out

echo "Without tables it says that the stacks are incomplete"
perf stack -p $pid --no-side-tables >out 2>err
# On arm64 the walk gets out of the C library by frame pointers, so the stack is only guessed.
grep -qF -e '[incomplete:no_table]' -e '[guessed]' out

echo "The owner sees user frames only, and others nothing"
cp "$(command -v perf)" perf
if [ "$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0)" = 0 ]; then
	owner=("${as_nobody[@]}")
else
	owner=(setpriv --bounding-set -sys_admin --inh-caps -sys_admin)
fi
"${owner[@]}" ./perf stack -p $pid >out 2>err
same "$(groups)" "$deadlock"
same "$(grep -c kernel out || true)" 0
refused 'right to debug' "${as_nobody[@]}" ./perf stack -p $$
refused 'No such process' perf stack -p 4194304

echo "A thread that is running"
"$program" spin 600000 >ready2 &
eventually test -s ready2
perf stack -t $! >out 2>err
same "$(groups | cut -d ' ' -f 1-5)" "1 main outer inner spin"
