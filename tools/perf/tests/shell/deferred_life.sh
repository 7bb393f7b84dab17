#!/bin/bash
# Deferred callchains of threads that exit, exec or sleep (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

record=(perf record -q -B --no-bpf-event --call-graph sframe)
pause=(-e syscalls:sys_enter_ppoll)
sleeper="1 outermost sys_enter_ppoll main outer inner sleep_for_ever"

# sleepers THREADS OPTION...: starts a recording, and waits until all the threads are asleep.
sleepers() {
	: >ready
	"${record[@]}" "${pause[@]}" "${@:2}" -- "$program" sleep "$1" >ready 2>err &
	recorder=$!
	eventually test -s ready
	eventually all_asleep "$(pgrep -f "^$program")"
}

# Ends the recording that sleepers() started.  perf kills the program and then dies of the SIGTERM
# itself, hence the status 143.
stop() {
	kill -TERM $recorder
	wait $recorder || [ $? = 143 ]
}

for scope in --inherit -a; do
	echo "Exit, exec and death in sleep, with $scope"
	"${record[@]}" "$scope" -o perf.data "${pause[@]}" -e syscalls:sys_enter_execve \
		-e syscalls:sys_enter_exit_group -e sched:sched_process_exit -- "$program" lives
	stacks >out
	same "$(grep -v sched_process_exit out)" "1 outermost sys_enter_execve main outer inner
1 outermost sys_enter_exit_group main outer inner
$sleeper"
	# Only a CPU-wide event still samples a task after the task has released its memory.
	late="1 outermost sched_process_exit main outer inner"
	[ "$scope" = --inherit ] ||
		same "$(grep sched_process_exit out)" "$late"$'\n'"$late sleep_for_ever"
done

for options in --inherit -a --per-thread --overwrite -z; do
	echo "Asleep past the end, with $options"
	[ "$options" != -z ] || perf check feature -q zstd || continue
	sleepers 1 -o perf.data "$options"
	stop
	same "$(stacks)" "$sleeper"
done

for options in --inherit --threads; do
	echo "More sleepers than the ring buffers hold, with $options"
	rm -rf perf.data
	# The small ring buffer holds all the samples, but not all their larger stacks at once.
	sleepers 300 -o perf.data -m 8 --user-callchains "$options"
	stop
	perf script -F stackend >out 2>err
	same "$(sort -u out | tr -d ' ')" outermost
	[ "$(wc -l <out)" -gt 100 ]
done
rm -rf perf.data

echo "Asleep when recording is paused"
mkfifo control ack
sleepers 1 -o perf.data --control fifo:control,ack
echo disable >control
read -r <ack
pkill -KILL -f "^$program"
wait $recorder || true
same "$(stacks)" "$sleeper"

has_switched() {
	[ "$(find . -name 'part.*' | wc -l)" -gt 0 ]
}

for options in --inherit --overwrite; do
	echo "Asleep when the file is switched, with $options"
	sleepers 1 -o part --switch-output "$options"
	kill -USR2 $recorder
	eventually has_switched
	first=$(echo part.*)
	stop
	same "$(stacks -i "$first")" "$sleeper"
	rm part*
done

echo "A sleeper does not hold up a pipe"
mkfifo pipe
: >out
stdbuf -oL perf script -i - -F ip,sym <pipe >out 2>err &
# perf script sorts events, and shows an event only after later ones have come.  So run "sleep" in
# a loop to keep making events.
# shellcheck disable=SC2016 # the inner shell expands $0
"${record[@]}" "${pause[@]}" -e syscalls:sys_enter_clock_nanosleep -o - -- \
	sh -c '"$0" sleep 1 & while :; do sleep 0.2; done' "$program" >pipe 2>/dev/null &
recorder=$!
eventually grep -q ' outer$' out
stop
