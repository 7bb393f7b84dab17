#!/bin/bash
# Deferred callchain recording (exclusive)
# SPDX-License-Identifier: GPL-2.0

set -eE -o pipefail

[ -e /proc/sys/kernel/unwind_user_max_depth ] || exit 2

dir=$(mktemp -d /tmp/__perf_test.deferred.XXXXX)
trap 'rm -rf "$dir"' EXIT
trap 'echo "Failed at line $LINENO"; cat "$dir/err"; exit 1' ERR
program="$dir/a program"
data=$dir/perf.data
touch "$dir/err"

compile() {
	cc -O2 -fomit-frame-pointer "$@" -o "$program" "$(dirname "$0")/lib/deferred_workload.c"
}

# If the assembler cannot write a table, perf makes one.
compile -Wa,--gsframe 2>/dev/null || compile || exit 2

# record DEPTH OPTION...: records the workload while it recurses DEPTH times.
record() {
	perf record -q -B -e page-faults:k -c 1 -o "$data" "${@:2}" -- "$program" "$1"
}

# Reads the output of perf script.  Prints each distinct stack that contains leaf(), after its
# number of samples, such as "10 kernel leaf recurse*3 main".
fold() {
	awk 'function flush() {
		if (last)
			stack = stack " " last (repeats > 1 && last != "kernel" ? "*" repeats : "")
	}
	/^\t/ {
		name = $2 ~ /^(leaf|recurse|main)$/ ? $2 : "kernel"
		if (name == "kernel" && last && last != name)
			next
		if (name != last) {
			flush()
			repeats = 0
		}
		last = name
		repeats++
	}
	!NF {
		flush()
		if (stack ~ /leaf/)
			count[stack]++
		stack = last = ""
	}
	END {
		for (stack in count)
			print count[stack] stack
	}' | sort
}

stacks() {
	perf script -i "$data" --kallsyms /dev/null -F tid,ip,sym "$@" 2>"$dir/err" | fold
}

count() {
	grep -c "$@" || true
}

same() {
	[ "$1" = "$2" ] || { printf 'Got:\n%s\nExpected:\n%s\n' "$1" "$2"; false; }
}

# refused MESSAGE ARGUMENT...: checks that perf ARGUMENT... fails and prints MESSAGE.
refused() {
	if perf "${@:2}" >"$dir/err" 2>&1 </dev/null; then false; fi
	grep -q -- "$1" "$dir/err"
}

whole="10 kernel leaf recurse*1000 main"

echo "Deep stacks are whole by default"
record 1000 --call-graph sframe
same "$(stacks)" "$whole"
same "$(count 'lack their' "$dir/err")" 0
perf report -i "$data" --kallsyms /dev/null --stdio --no-children -g folded,0,caller,count \
	>"$dir/out" 2>"$dir/err"
grep -Eq '^10 .*main(;recurse){1000};leaf;' "$dir/out"
stacks --max-stack 100 | grep -Eqx '10 kernel leaf recurse\*[0-9]{2}'

echo "The halves can be shown apart"
same "$(stacks --no-merge-callchains)" "1 leaf recurse*1000 main"
perf script -i "$data" --kallsyms /dev/null -F tid,ip,sym --no-merge-callchains >"$dir/out"
cookie=$(grep -B 1 ' leaf$' "$dir/out" | sed -n 's/.*DEFERRED CALLCHAIN \[cookie: \(.*\)]$/\1/p')
same "$(count "[[:space:]]$cookie (cookie)$" "$dir/out")" 10
perf report -i "$data" -D >"$dir/out"
grep -Eq "PERF_RECORD_CALLCHAIN_DEFERRED\(IP, 0x2\): [0-9]+/[0-9]+: 0x$cookie$" "$dir/out"
same "$(grep -A 1 ": 0*$cookie$" "$dir/out" | count -Fx '...... (deferred)')" 10
grep -q 'CALLCHAIN_DEFERRED events:' "$dir/out"

echo "perf inject keeps them"
perf inject -i "$data" -o "$dir/injected"
same "$(data=$dir/injected stacks)" "$whole"

echo "The depth is the user's choice"
record 1100 --call-graph sframe
same "$(stacks)" "10 kernel leaf recurse*1023"
record 8000 --call-graph sframe,8181
same "$(stacks)" "10 kernel leaf recurse*8000 main"
record 50 --call-graph sframe,40 -e page-faults/max-stack=20/k
same "$(stacks)" $'10 kernel leaf recurse*19\n10 kernel leaf recurse*39'
record 50 --call-graph sframe,40
same "$(stacks)" "10 kernel leaf recurse*39"

echo "A stack that is cut off says so"
perf script -i "$data" --kallsyms /dev/null -F ip,sym,stackend >"$dir/out"
same "$(grep -A 1 ' recurse$' "$dir/out" | count -F '[incomplete:depth]')" 10
same "$(count -F '[incomplete:depth]' "$dir/out")" "$(count '^ *depth$' "$dir/out")"
perf script -i "$data" --kallsyms /dev/null -F ip,sym --no-label-incomplete >"$dir/out"
same "$(count incomplete "$dir/out")" 0
perf report -i "$data" --kallsyms /dev/null --stdio --no-children -g folded,0,caller,count \
	>"$dir/out" 2>"$dir/err"
grep -Eq '^10 \[incomplete:depth\](;recurse){39};leaf;' "$dir/out"

echo "Also in a merged file"
perf inject --merge-callchains -i "$data" -o "$dir/merged"
perf script -i "$dir/merged" --kallsyms /dev/null -F ip,sym >"$dir/out"
same "$(grep -A 1 ' recurse$' "$dir/out" | count -F '[incomplete:depth]')" 10

echo "perf record counts them"
perf record -B -e page-faults:k -c 1 -o "$data" --call-graph sframe,40 -- "$program" 50 \
	2>"$dir/err"
perf script -i "$data" -F stackend >"$dir/out"
grep -q "of user stacks complete ($(count outermost "$dir/out") of " "$dir/err"
grep -q "^  $(count depth "$dir/out") stacks: the depth limit" "$dir/err"

echo "Other ways to record"
record 1000 --call-graph fp,defer -a
same "$(stacks)" "$whole"
record 1000 --call-graph sframe --threads
same "$(stacks)" "$whole"
rm -r "$data"
if perf check feature -q zstd; then
	record 1000 --call-graph sframe -z
	same "$(stacks)" "$whole"
fi
same "$(data=- record 1000 --call-graph sframe | data=- stacks)" "$whole"

echo "Plain fp is not deferred"
record 3 --call-graph fp
perf evlist -v -i "$data" >"$dir/out"
same "$(count CALLCHAIN "$dir/out") $(count defer_ "$dir/out")" "1 0"

echo "Mistakes are explained"
for depth in 0 -1 12x 65536 1,2; do
	refused "Incorrect sframe depth" record -o "$data" --call-graph sframe,$depth true
done
refused kernel.unwind_user_max_depth record -o "$data" -e cpu-clock --call-graph sframe,9000 true
