# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Assertions that print TAP lines.  common.sh sources this file.

# expect TITLE COMMAND...: a TAP line for whether the command succeeds.
expect() {
	local title=$1

	shift
	nr_results=$((${nr_results:-0} + 1))
	if "$@"; then
		echo "ok $nr_results $title"
	else
		echo "not ok $nr_results $title"
		nr_failures=$((${nr_failures:-0} + 1))
	fi
}

# For a script whose status counts: whether there were results, and all good.
all_passed() {
	[ -n "${nr_results:-}" ] && [ -z "${nr_failures:-}" ]
}

# has FILE PATTERN...: the patterns match lines of FILE, in this order.
has() {
	local file=$1 pattern line=0 found

	for pattern in "${@:2}"; do
		found=$(tail -n +$((line + 1)) "$file" | grep -anE -m 1 -e "$pattern") || true
		if [ -z "$found" ]; then
			echo "# no '$pattern' after line $line of:"
			head -n 30 "$file" | cat -v | sed 's/^/#   /'
			return 1
		fi
		line=$((line + ${found%%:*}))
	done
}

# count FILE PATTERN NUMBER: so many lines match.
count() {
	local found

	found=$(grep -acE -e "$2" "$1") || true
	[ "$found" = "$3" ] || { echo "# $found lines match '$2', not $3"; return 1; }
}

# line_of FILE TEXT: its line number.
line_of() {
	grep -nF -m 1 -e "$2" "$1" | cut -d: -f1
}

# lacks FILE PATTERN: FILE is not empty, and no line of it matches.
lacks() {
	[ -s "$1" ] && count "$1" "$2" 0
}

# count_stacks RECORDING [PERF-SCRIPT-OPTION...]: sets samples, whole, guessed, unexplained and
# bytes, which harness/lib/stacks.py defines.  Options for stacks.py itself come first.
count_stacks() {
	local counts

	samples=0 whole=0 guessed=0 unexplained=0 bytes=0
	counts=$("$ROOT/harness/lib/stacks.py" "$@") || return
	read -r samples whole guessed unexplained bytes <<<"$counts"
	echo "# $whole of $samples stacks are whole, $guessed guessed and $unexplained unexplained;" \
	     "$bytes bytes a sample"
}

# nearly_all_whole MINIMUM RECORDING [PERF-SCRIPT-OPTION...]: for programs with a rare stack that
# explain() cannot tell from a fault.  99% of at least MINIMUM stacks are whole or explained.  At
# the measured rates of about 0.1%, 500 stacks fail by chance less than once in 30,000 runs.
nearly_all_whole() {
	count_stacks "${@:2}" && ((samples >= $1 && 100 * unexplained <= samples))
}

# all_whole MINIMUM RECORDING [PERF-SCRIPT-OPTION...]: at least MINIMUM stacks are whole, and
# stacks.py can name the reason for each of the others.
all_whole() {
	count_stacks "${@:2}" && ((whole >= $1 && unexplained == 0))
}
