#!/bin/bash
# Callchain names: what starts while perf waits for side tables (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/rebuilt.sh
. "$(dirname "$0")/lib/rebuilt.sh"

# Stops the process that supplies side tables.  This uses only shell builtins: in the time
# that it takes to start a command, the supplier could finish its tables.
stop_server() {
	local stat name parent

	while kill -0 "$tracer"; do
		for stat in /proc/[0-9]*/stat; do
			read -r server name _ parent _ 2>/dev/null <"$stat" || continue
			[ "$name $parent" = "(perf-sframe) $tracer" ] || continue
			kill -STOP "$server" && return
		done
	done
	false
}

# while_waiting COMMAND...: starts $subject, and then COMMAND with the word PID replaced by its
# pid.  While COMMAND still waits for side tables, $subject opens a library and starts a thread.
while_waiting() {
	rm -rf "$HOME/.debug" ready
	"$subject" late "$dir/subject.so" >ready &
	pid=$!
	eventually test -s ready
	"${@/PID/$pid}" >out 2>err &
	tracer=$!
	stop_server
	kill -USR1 $pid
	eventually has_lines 2 ready
	kill -CONT "$server"
}

cp first "$subject"
cc -O2 -shared -fPIC -DLIBRARY -o subject.so "$lib/rebuilt_workload.c"

echo "What starts while perf record waits for tables"
while_waiting "${record[@]}" -o perf.data -p PID -- sleep 3
wait $tracer
kill $pid
perf script --kallsyms /dev/null -F comm,ip,sym,dso >out 2>err
grep -q 'plugin (.*subject.so)' out
grep -q $'^caf\xc3\xa9' out

echo "The same for perf trace"
while_waiting perf trace --call-graph sframe -e getppid -o traced -p PID -- sleep 3
wait $tracer
kill $pid
grep -q 'plugin (.*subject.so)' traced

echo "The same for perf ftrace stack"
while_waiting perf ftrace stack --no-srcline -e syscalls:sys_enter_getppid -p PID -- sleep 3
wait $tracer
kill $pid
grep -q '^	plugin+.*subject.so' out
grep -q '^caf\\303\\251 ' out

echo "The same for perf top"
mkfifo keys
exec 3<>keys
while_waiting sh -c 'exec "$@" <keys' sh \
	perf top --stdio -d 1 -e syscalls:sys_enter_getppid --call-graph sframe -p PID
eventually grep -qw plugin out
kill -KILL $tracer $pid
