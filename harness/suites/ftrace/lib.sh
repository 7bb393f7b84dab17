# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the checks of ftrace's tools, on the host and in the guest.

# shellcheck source=harness/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# shellcheck disable=SC2034 # the scripts that source this use it
SUBJECT=$ROOT/harness/ftrace/subject.c

# manual START: the first indented block of the manual from the line with START.
manual() {
	awk -v start="$1" 'index($0, start) { on = 1 } on && /^[^ ]/ { exit } on' \
		"$ROOT/Documentation/trace/user-stacks.rst" | sed 's/^    //'
}

# manual_command START: the same, without its prompt.
manual_command() {
	manual "$1" | sed '1s/^[#$] //'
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
