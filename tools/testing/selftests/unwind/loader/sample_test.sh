#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Profiles samples/sframe/jit.c with the commands that its comment gives.

# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"
: "${tmp:?}"

# profile COMMAND...: a line of function names for each sample in work().
profile() {
	# As a supplier, perf would infer the rules that the sample is there to register.
	perf record -q -o "$tmp/perf.data" --call-graph sframe --no-side-tables -e cpu-clock:u \
		-c 500000 -- "$@"
	perf script -i "$tmp/perf.data" --no-inline -F ip,sym |
		awk -v RS= '{ for (i = 2; i <= NF; i += 2) printf "%s ", $i; print "" }' |
		sed -n 's/@[^ ]*//g; /^work /p' >"$tmp/out"
	echo "# $(count .) samples"
	[ "$(count .)" -ge 20 ]
}

sample_has_whole_stacks() {
	profile ./jit
	[ "$(count "^work jit_repeat $TO_START \$")" -eq "$(count .)" ]
}

sample_runs_on_older_kernel() {
	profile ./sandbox einval ./jit 2>"$tmp/err"
	grep -q 'PR_ADD_SFRAME: Invalid argument' "$tmp/err"
	[ "$(count main)" -eq 0 ]
}

run_tests sample_has_whole_stacks sample_runs_on_older_kernel
