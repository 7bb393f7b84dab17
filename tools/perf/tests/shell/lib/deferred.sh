#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the tests of deferred callchains: an empty directory to work in, and in it a
# program that has neither frame pointers nor an SFrame table.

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
# perf would take a pipe there for its input.
exec </dev/null

cc -g -O2 -fomit-frame-pointer -pthread -Wl,--build-id -o "$program" \
	"$lib/${workload:-waiting_workload.c}" -ldl || exit 2

same() {
	[ "$1" = "$2" ] || { printf 'Got:\n%s\nExpected:\n%s\n' "$1" "$2"; false; }
}

# eventually COMMAND...: within five minutes, since the machine may be emulated.
eventually() {
	local deadline=$((SECONDS + 300))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.2
	done
}

# all_asleep PID
all_asleep() {
	! grep -qs '^State:.[RD]' /proc/"$1"/task/*/status
}

# stacks [OPTION...]: "10 outermost sys_enter_pause main outer inner", of the program's frames
stacks() {
	perf script --kallsyms /dev/null -F event,stackend,ip,sym,dso "$@" 2>err | awk '
	/^ *[^ \t]+: / { split($1, event, ":"); head = $NF " " event[event[2] ? 2 : 1] }
	/^\t.*a program\)$/ && $2 != "_start" { frames = " " $2 frames }
	!NF && frames { count[head frames]++; frames = "" }
	END { for (stack in count) print count[stack], stack }' | sort -k 2
}
