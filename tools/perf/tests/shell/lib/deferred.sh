#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Setup for the tests of deferred callchains.  Enters a temporary directory, and builds
# there a program that has neither frame pointers nor an SFrame table.

set -eE -o pipefail

[ -e /proc/self/callchain ] && [ "$(id -u)" = 0 ] || exit 2

lib=$(realpath "$(dirname "$0")/lib")
dir=$(mktemp -d /tmp/__perf_test.deferred.XXXXX)
trap '{ jobs -p | xargs -r kill -KILL; pkill -KILL -f "^$dir/"; } 2>/dev/null || true
      rm -rf "$dir"' EXIT
trap 'echo "Failed at line $LINENO: $BASH_COMMAND"; tail -n 40 "$dir"/{out,err}; exit 1' ERR
program="$dir/a program"
cd "$dir" || exit
touch out err
# If stdin were a pipe, perf would read its data from there rather than from perf.data.
exec </dev/null
# Python would leave its caches in the source tree, which "make install" then fails on.
export PYTHONDONTWRITEBYTECODE=1

cc -g -O2 -fomit-frame-pointer -pthread -Wl,--build-id -o "$program" \
	"$lib/${workload:-waiting_workload.c}" -ldl || exit 2

same() {
	[ "$1" = "$2" ] || { printf 'Got:\n%s\nExpected:\n%s\n' "$1" "$2"; false; }
}

# eventually COMMAND...: retries until COMMAND succeeds.  The machine may be emulated, so
# the timeout is five minutes.
eventually() {
	local deadline=$((SECONDS + 300))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.2
	done
}

# all_asleep PID: succeeds if no thread of PID is running or in uninterruptible sleep.
all_asleep() {
	! grep -qs '^State:.[RD]' /proc/"$1"/task/*/status
}

# stacks [OPTION...]: prints a line for each distinct stack in a recording.  The line has the
# number of samples, the reason why the stack ends, the event, and the frames in the test program,
# such as "10 outermost sys_enter_pause main outer inner".
stacks() {
	perf script --kallsyms /dev/null -F event,stackend,ip,sym,dso "$@" 2>err | awk '
	/^ *[^ \t]+: / { split($1, event, ":"); head = $NF " " event[event[2] ? 2 : 1] }
	/^\t.*a program\)$/ && $2 != "_start" { frames = " " $2 frames }
	!NF && frames { count[head frames]++; frames = "" }
	END { for (stack in count) print count[stack], stack }' | sort -k 2
}

# on_terminal KEYS PATTERN COMMAND...: runs COMMAND on a pseudo-terminal, and types KEYS again and
# again until its output matches PATTERN.  Fails after five minutes.
on_terminal() {
	python3 - "$@" <<-'EOF'
	import os, pty, re, select, sys, time
	keys, pattern, *command = sys.argv[1:]
	pid, terminal = pty.fork()
	if not pid:
	    os.execvpe(command[0], command, {**os.environ, "TERM": "vt100", "LINES": "200",
	                                     "COLUMNS": "200"})
	shown, deadline = "", time.time() + 300
	while not re.search(pattern, shown, re.DOTALL) and time.time() < deadline:
	    if select.select([terminal], [], [], 1)[0]:
	        shown = shown[-30000:] + os.read(terminal, 65536).decode(errors="replace")
	    else:
	        os.write(terminal, keys.encode())
	os.kill(pid, 9)
	sys.exit(time.time() >= deadline)
	EOF
}
