#!/bin/bash
# perf sframe: load supplies tables to another tracer (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/sframe.sh
. "$(dirname "$0")/lib/sframe.sh"

tracing=/sys/kernel/tracing
[ "$(id -u)" = 0 ] && [ -e $tracing/options/userstacktrace_delay ] &&
	[ -e $tracing/events/syscalls/sys_enter_getppid ] || exit 2

# ends COMMAND...: runs COMMAND, and prints the distinct reasons why the stacks of the program
# "subject" ended in the trace, such as "end=outermost".
ends() {
	echo >"$instance/trace"
	"$@" >&2
	# Without a table, the walk may guess a step from the frame pointer register before it
	# stops.  That depends on the register's value, so ignore the mark "guessed".
	grep -A 1 '^ *subject-.*<user stack' "$instance/trace" | grep -o 'end=.*' |
		sed 's/no_table guessed/no_table/' | sort -u | xargs
}

# start_waiting: starts "subject" and sets $pid.  The program calls getppid() only after the FIFO
# "go" has been opened for writing.
start_waiting() {
	./subject go >ready &
	pid=$!
	read -r _ <ready
}

build_program subject
mapfile -t libraries < <(ldd subject | grep -o '/[^ ]*')
mkfifo ready go
mkdir $tracing/instances/perf-test-sframe-$$
instance=$tracing/instances/perf-test-sframe-$$
echo 1 >"$instance/options/userstacktrace_delay"
echo 1 >"$instance/events/syscalls/sys_enter_getppid/enable"

echo "Without side tables, the walk finds no table"
same "$(ends ./subject)" end=no_table

echo "Any file gets a table, for root and for a user"
same "$(ends perf sframe load -q -- ./subject)" end=outermost
chmod 755 . subject
cp "$(command -v perf)" perf
same "$(ends setpriv --reuid 65534 --regid 65534 --clear-groups \
	./perf --buildid-dir /dev/null sframe load -q -- ./subject)" end=outermost

echo "The files that are named get tables, and no others"
same "$(ends perf sframe load -q subject "${libraries[@]}" -- ./subject)" end=outermost
same "$(ends perf sframe load -q "${libraries[@]}" -- ./subject)" end=no_table

echo "A process that is already running is served too"
start_waiting
# Let the program go on, and keep perf running until it exits: cat reads the program's stdout.
same "$(ends perf sframe load -q -- sh -c ': >go; cat <&3' 3<ready)" end=outermost
wait $pid

echo "The exit status"
same "$(outcome perf sframe load -q -- sh -c 'echo text; exit 7')" $'text\nstatus 7'
same "$(outcome perf sframe load -- /no/such)" \
     $'Cannot run /no/such: No such file or directory\nstatus 127'
echo text >text
same "$(outcome perf sframe load text -- echo ran)" $'text: not an ELF program or library\nstatus 1'

echo "check -p reaches a deleted program, its libraries and the vDSO"
start_waiting
rm subject
perf sframe check -p $pid >out
grep -q "^$dir/subject (deleted): 100.00% of " out
grep -q '^/.*/libc[.-].*: [0-9.]*% of ' out
grep -qxF '[vdso]: in no file, but the kernel has its own table for it' out
: >go
wait $pid
