#!/bin/bash
# Deferred callchains in perf ftrace stack: events (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/ftrace_stack.sh
. "$(dirname "$0")/lib/ftrace_stack.sh"

line=$(grep -n 'The tests look for this line' "$lib/$workload" | cut -d : -f 1)

echo "Two events of one system call share a stack that is too deep for one record"
stack -e $getppid -e syscalls:sys_exit_getppid -- ./subject recurse 300
deep=$(printf 'recurse %.0s' {1..300})main
same "$(entries subject)" "sys_enter_getppid kernel $deep
sys_exit_getppid kernel $deep"
same "$(matches "^	main\+0x[0-9a-f]+ at $workload:$line \(")" 2

echo "Two threads that sleep in turn each get their own stacks"
stack -e syscalls:sys_enter_nanosleep --no-srcline -- ./subject threads 40
same "$(matches ' at ')" 0
same "$(paste <(sed -n 's/.*rmtp: \(0x\)\{0,1\}00*$/short/p; s/.*rmtp: .*/long/p' out) \
	<(entries subject) | counted)" "40 long	sys_enter_nanosleep kernel long_sleeps main
40 short	sys_enter_nanosleep kernel short_sleeps"

echo "A child is traced, and its first stack after an exec is its entry point"
stack -e sched:sched_process_exec --no-lines -- sh -c './subject recurse 1; true'
same "$(entries subject)" "sched_process_exec kernel"
same "$(matches ' at ')" 0

echo "A task that is still asleep at the end has its stack"
mkfifo fifo
perf ftrace stack -e syscalls:sys_enter_nanosleep -- \
	sh -c './subject sleep 600 & echo $! >pid; read -r line <fifo' >out 2>err &
eventually test -s pid
eventually grep -qs nanosleep "/proc/$(cat pid)/wchan"
echo >fifo
wait $!
kill "$(cat pid)"
same "$(entries subject)" "sys_enter_nanosleep kernel long_sleeps main"

echo "An existing process is traced until a signal, after which nothing is left behind"
mkfifo answers
./subject serve <fifo >answers &
server=$!
exec 3>fifo 4<answers
for signal in HUP TERM; do
	: >err
	perf ftrace stack -p $server -e $getppid >out 2>err &
	eventually grep -q '^Tracing' err
	printf 12 >&3
	read -r <&4
	read -r <&4
	kill -$signal $!
	wait $!
	same "$(entries subject | counted)" "2 sys_enter_getppid kernel recurse main"
	same "$(shared_state)" "$state_before"
done
exec 3>&- 4<&-

echo "-C and a filter choose the events"
cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]\([0-9][0-9]*\)$/\1/p' /proc/self/status)
stack -C "$cpu" -e $getppid --filter 'comm == "subject"' -- \
	taskset -c "$cpu" sh -c './subject recurse 1; true'
same "$(matches '^[^	]') $(matches "^subject [0-9]+ \[0*$cpu\] [0-9]+\.[0-9]{6}: ")" "1 1"

echo "The names that a program chooses cannot forge output or reach the terminal"
odd=$dir/$'a\n => b\e[2J\\101'
cp subject "$odd"
stack -e task:task_rename -- "$odd" rename $'x\e[2J\ny'
same "$(matches 'newcomm=x\\033\[2J\\012y ') $(matches $'\e')" "1 0"
same "$(matches '^	main\+.* at .*/a\\012 => b\\033\[2J\\134101\+0x')" 1

echo "A path that is too long for the trace is replaced by a marker"
long=$dir$(printf '/%0200d' 1 2 3 4 5 6)
mkdir -p "$long"
cp subject "$long"
stack -e $getppid -- "$long/subject" recurse 1
same "$(matches '^	.* \(//toolong\+0x')" 3

echo "Mistakes are explained"
refuses 1 "Cannot enable the event 'no:such'" -e no:such
refuses 1 "There is no event 'no:such'" -e no:such --filter 'a == 1'
refuses 1 'Field not found' -e $getppid --filter 'comm ~ "^" && typo == 1'
refuses 129 'Each --filter must follow its own' --filter 'a == 1'
refuses 129 '--instance reads a trace and starts none' --instance .
status=0
stack -e $getppid -- ./missing || status=$?
same "$status $(tail -n 1 err)" "1 Cannot run ./missing: No such file or directory"
same "$(shared_state)" "$state_before"
