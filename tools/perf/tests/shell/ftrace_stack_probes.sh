#!/bin/bash
# Deferred callchains in perf ftrace stack: probes (exclusive)
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # $arg2 and $typo are probe arguments, not shell variables

# shellcheck source=tools/perf/tests/shell/lib/ftrace_stack.sh
. "$(dirname "$0")/lib/ftrace_stack.sh"

[ -e $tracing/kprobe_events ] && [ -e $tracing/uprobe_events ] || exit 2
grep -qw function $tracing/available_tracers || exit 2

echo "A kprobe is named after its function"
stack -P 'hrtimer_nanosleep mode=$arg2' -- ./subject sleep 0
same "$(entries subject)" "hrtimer_nanosleep_0 kernel long_sleeps main"
same "$(shared_state)" "$state_before"

echo "A uprobe's stack starts at its exact pc"
stack -P "$dir/subject:$(./subject offset)" -- ./subject recurse 2
same "$(entries subject | sed 's/^subject_0x[0-9a-f]*_0\( kernel\)\{0,1\} //')" \
     $'recurse main\nrecurse recurse main'
same "$(matches '^	recurse\+0 ')" 2
same "$(shared_state)" "$state_before"

echo "A function that a child calls has both stacks, and func_stack_trace is put back"
stack -T hrtimer_nanosleep -- sh -c './subject sleep 0; true'
same "$(entries subject)" "function kernel long_sleeps main"
same "$(shared_state)" "$state_before"

echo "Mistakes are explained, and the probes before them are removed"
refuses 1 'Invalid $-variable' -P hrtimer_nanosleep -P 'hrtimer_nanosleep x=$typo'
refuses 1 'A probe must be on one line' -P $'hrtimer_nanosleep\np:other vfs_read'
refuses 1 "Cannot trace the function 'no_such_function'" -T no_such_function
refuses 1 "Cannot trace the function ''" -T ''
