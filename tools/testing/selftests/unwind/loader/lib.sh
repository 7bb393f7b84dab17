#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Sourced by the tests, which run as root in the directory of the built programs.

# shellcheck source=/dev/null
. "$(dirname "$0")/../../kselftest/ktap_helpers.sh"

DISCOVERY=/proc/sys/kernel/unwind_user_discovery
# shellcheck disable=SC2034 # for the tests
TO_START='main __libc_start_call_main __libc_start_main[a-z_]* _start'

tmp=$(mktemp -d) || exit
discovery=$(cat $DISCOVERY) || exit
trap 'echo "$discovery" >$DISCOVERY; rm -rf "$tmp"' EXIT

# From here on, the kernel has no table but those that a program gives it.
echo 0 >$DISCOVERY || exit
export GLIBC_TUNABLES=glibc.rtld.sframe=1

# run_tests FUNCTION...: a test fails at its first failing command, and then
# shows the start of what it left in $tmp/out.
run_tests() {
	local test status

	ktap_print_header
	ktap_set_plan $#
	for test; do
		: >"$tmp/out"
		(
			set -eEo pipefail
			trap 'echo "# line $LINENO: $BASH_COMMAND" >&2' ERR
			"$test"
		)
		status=$?
		[ $status -eq 0 ] || sed 's/^/# /; 20q' "$tmp/out"
		ktap_test_result "$test" test $status -eq 0
	done
	ktap_finished
}

# count PATTERN: prints how many lines of $tmp/out match.
count() {
	grep -cE -- "$1" "$tmp/out" || true
}
