#!/bin/bash
# Deferred callchains in each command (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

perf check feature -q libpython && perf check feature -q libtraceevent || exit 2
scripts=$(realpath "$lib/../../../scripts/python")
export PERF_EXEC_PATH=${scripts%/scripts/python}

# in_order WORD...: succeeds if the file "out" has the words, in that order.
in_order() {
	tr -s '[:space:]' ' ' <out | grep -qE "$(printf '\\b%s\\b.*' "$@")"
}

perf record -q -B -e cpu-clock:u --call-graph sframe -o perf.data -- "$program" spin 300 >out
report=(perf report --kallsyms /dev/null --dsos 'a program')

echo "perf report"
# Do not filter with --dsos, which hides a caller whose first sample is in a library.
perf report --kallsyms /dev/null --stdio --children -s sym -g none >out 2>err
grep -Eq '^ +[1-9][0-9]+\.[0-9]+% +0\.[0-9]+% +\[\.\] outer' out
"${report[@]}" --stdio --no-children -g caller,0,caller,srcline >out 2>err
line=$(grep -n '^	inner(scene' "$lib/waiting_workload.c" | cut -d : -f 1)
in_order main "outer waiting_workload.c:$line" inner spin 'inlined_loop'
if perf check feature -q libslang; then
	on_terminal E 'spin.*inner.*outer' "${report[@]}" --tui --no-children
fi

echo "perf script, with Python"
perf script --kallsyms /dev/null -s "$scripts/stackcollapse.py" >out 2>err
grep -q ';main;outer;inner;spin' out
perf script --kallsyms /dev/null -s "$scripts/gecko.py" -- --save-only out >err 2>&1
in_order main outer inner spin

echo "perf data convert"
perf data convert --to-json out --force >err 2>&1
in_order stackend outermost spin inner outer main

echo "perf inject"
whole=$(stacks)
grep -q 'outermost .* main outer inner spin$' <<<"$whole"
perf inject --merge-callchains -i perf.data -o plain
same "$(stacks -i plain | cut -d ' ' -f 1,3-)" "$(cut -d ' ' -f 1,3- <<<"$whole")"
perf evlist -v -i plain >out
perf report -i plain --stats >>out
same "$(grep -ci defer out || true)" 0
perf inject --merge-callchains -b -i perf.data -o - >piped
same "$(stacks -i piped | cut -d ' ' -f 1,3-)" "$(cut -d ' ' -f 1,3- <<<"$whole")"

echo "The flame graph script, with a deep stack"
cc -O2 -o deep "$lib/deferred_workload.c"
perf record -q -B -e page-faults:k -c 1 --call-graph sframe,3000 -o deep.data ./deep 2000
perf script -i deep.data --kallsyms /dev/null -s "$scripts/flamegraph.py" -- -f json -o out >err
same "$(grep -o '"recurse"' out | wc -l)" 2000

echo "perf trace"
perf trace --call-graph sframe -e kill,ppoll -o out -- "$program" lives 2>err
in_order kill inner outer main
perf trace record -q -B --call-graph sframe -o trace.data -- "$program" lives
perf trace -i trace.data --call-graph sframe -o out 2>err
in_order kill inner outer main

echo "perf trace shows a sleeper before it wakes"
on_terminal '' 'sleep_for_ever.*inner.*outer' \
	perf trace --call-graph sframe -e syscalls:sys_enter_ppoll -- "$program" sleep 1

echo "perf sched timehist"
perf sched record -q -B --call-graph sframe --table-wait -o sched.data -- "$program" queue
perf sched timehist -i sched.data --max-stack 50 >out 2>err
grep -q 'read <- consume <- inner <- outer <- main' out

echo "perf top"
"$program" spin 600000 >ready &
eventually test -s ready
on_terminal '' '0\.00%[^\n]* outer' \
	perf top --stdio -d 1 -e cpu-clock:u --call-graph sframe -p $!
# perf top must read the 4000 in "sframe,4000,caller" as a stack depth.  If it took the number for
# a threshold in percent, it would hide every call graph.
on_terminal '' '---.*outer' \
	perf top --stdio -d 1 -e cpu-clock:u --call-graph sframe,4000,caller -p $!
