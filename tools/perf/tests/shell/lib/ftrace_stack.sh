#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the tests of 'perf ftrace stack'.  The traced program is ./subject.
# shellcheck disable=SC2034 # the tests use these variables

tracing=/sys/kernel/tracing
getppid=syscalls:sys_enter_getppid
[ -e $tracing/options/userstacktrace_delay ] && [ -e $tracing/events/syscalls ] || exit 2
perf check feature -q libtracefs && perf check feature -q dwarf || exit 2
# ftrace cannot select tasks from within a PID namespace.
[ "$(readlink /proc/self/ns/pid)" = 'pid:[4026531836]' ] || exit 2

workload=ftrace_workload.c
# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"
cp "$program" subject

instance_name=test_$$
instance=$tracing/instances/$instance_name
clean_up() {
	jobs -p | xargs -r kill 2>/dev/null || true
	wait
	[ ! -d "$instance" ] || rmdir "$instance"
	rm -rf "$dir"
}
trap clean_up EXIT

# Prints the global ftrace state, which a run of perf must leave as it found it.
shared_state() {
	ls $tracing/instances
	cat $tracing/{dynamic_events,options/func_stack_trace} 2>/dev/null || true
}
state_before=$(shared_state)

stack() {
	perf ftrace stack "$@" >out 2>err
}

# entries TASK: prints a line for each event of the task with that name.  The line
# has the event's name, "[stack]" if the event itself was not recorded, "kernel" if it has
# kernel frames, the program's own frames, and the first word of each remark in brackets.
entries() {
	awk -v RS= -F '\n' -v task="$1" '
	index($1, task " ") == 1 {
		split($1, word, / +/)
		line = word[5]
		sub(/:$/, "", line)
		sub(/.*:/, "", line)
		if (word[6] == "[stack]")
			line = line " [stack]"
		if ($2 ~ /\(\[kernel\]/)
			line = line " kernel"
		for (i = 2; i <= NF; i++) {
			split($i, word, /[\t +]/)
			if (index($i, "/" task "+0x") ? word[2] != "_start" : $i ~ /^\t\[[^(]*$/)
				line = line " " word[2]
		}
		print line
	}' out
}

# counted: replaces equal lines of the input by one, with their number in front.
counted() {
	sort | uniq -c | sed 's/^ *//'
}

# matches PATTERN: prints how many lines of the file "out" match.
matches() {
	grep -acE -e "$1" out || true
}

# refuses STATUS MESSAGE OPTION...: checks that perf ftrace stack, given the options, prints
# MESSAGE and exits with STATUS, without running its command or changing ftrace's state.
refuses() {
	local status=0

	stack "${@:3}" -- touch ran || status=$?
	same $status "$1"
	grep -qF -e "$2" err
	[ ! -e ran ]
	same "$(shared_state)" "$state_before"
}
