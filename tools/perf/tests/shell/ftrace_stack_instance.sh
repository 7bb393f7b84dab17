#!/bin/bash
# Deferred callchains in perf ftrace stack: instances (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/ftrace_stack.sh
. "$(dirname "$0")/lib/ftrace_stack.sh"

enter=$instance/events/syscalls/sys_enter_getppid
leave=$instance/events/syscalls/sys_exit_getppid

# new_instance OPTION...: makes $instance afresh, with these ftrace options switched on.
new_instance() {
	local option

	[ ! -d "$instance" ] || rmdir "$instance"
	mkdir "$instance"
	for option; do
		echo "$option" >"$instance/trace_options"
	done
}

# run COMMAND...: runs COMMAND while perf supplies side tables, which ftrace cannot make itself.
run() {
	perf sframe load -- "$@" >out 2>err
}

show() {
	stack --instance "$instance_name"
}

echo "An instance is read after the program's exit, with the kernel stack from a trigger"
new_instance userstacktrace_delay sym-userobj
echo 1 >"$enter/enable"
echo stacktrace >"$enter/trigger"
cp subject replaced
run sh -c './subject recurse 1; ./replaced recurse 1'
cp /bin/sh replaced
show
same "$(entries subject)" "sys_enter_getppid kernel recurse main"

echo "A file that has been replaced gives offsets, but no names"
same "$(entries replaced)" "sys_enter_getppid kernel [unknown] [unknown] [unknown]"
grep -q "^No symbols for $dir/replaced: " err

echo "An event that has been disabled since is still decoded, from large sub-buffers too"
new_instance userstacktrace_delay sym-userobj
echo $(($(getconf PAGESIZE) / 256)) >"$instance/buffer_subbuf_size_kb"
echo 1 >"$enter/enable"
run ./subject repeat 100
echo 0 >"$enter/enable"
show
same "$(entries subject | counted)" "100 sys_enter_getppid recurse main"

echo "The trigger of a disabled event is not taken for that of the event before it"
new_instance sym-userobj
echo 1 >"$enter/enable"
echo userstacktrace_delay >"$leave/trigger"
run ./subject recurse 1
show
same "$(entries subject)" $'sys_enter_getppid\nsys_exit_getppid [stack] recurse main'

echo "The event that stops tracing has its stack"
new_instance userstacktrace_delay sym-userobj
echo 'traceoff if comm == "subject"' >"$leave/trigger"
echo 1 >"$enter/enable"
run ./subject repeat 2
show
same "$(entries subject)" "sys_enter_getppid recurse main"

echo "A stack that has not come yet is said to be missing"
new_instance userstacktrace_delay
echo 1 >"$instance/events/syscalls/sys_enter_nanosleep/enable"
./subject sleep 600 &
eventually grep -qs nanosleep /proc/$!/wchan
show
kill $!
same "$(entries subject)" "sys_enter_nanosleep [no"

echo "Lost records are counted"
new_instance userstacktrace_delay
echo 8 >"$instance/buffer_size_kb"
echo 1 >"$enter/enable"
./subject repeat 5000
echo 0 >"$instance/tracing_on"
lost=$(awk '/^overrun:/ { sum += $2 } END { print sum }' "$instance"/per_cpu/cpu*/stats)
show
grep -qx "$lost records were lost. Use a bigger buffer, or a filter." err

echo "Nothing is joined across a loss, even if a time extend follows the loss"
mkdir -p saved/per_cpu/cpu0
echo 4 >saved/buffer_subbuf_size_kb
echo 'entries: 2' >saved/per_cpu/cpu0/stats
./subject subbufs "$(cat "$enter/id")" \
	"$(sed -n 's/^ID: //p' $tracing/events/ftrace/kernel_stack/format)" \
	>saved/per_cpu/cpu0/trace_pipe_raw
stack --instance "../../../..$dir/saved"
same "$(sed -n 's/.* 1 \[000\] 0\.000000: \([^ ]*\).*/\1/p' out)" "$getppid:"$'\n[stack]'

echo "A missing instance is reported"
status=0
stack --instance no_such || status=$?
same "$status $(cat err)" "1 Cannot read the instance no_such: No such file or directory"
