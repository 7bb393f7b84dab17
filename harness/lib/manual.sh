# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Takes examples from the manual's page on ftrace, so that checks run them as printed.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# manual START: the first indented block of the manual from the line with START.
manual() {
	awk -v start="$1" 'index($0, start) { on = 1 } on && /^[^ ]/ { exit } on' \
		"$ROOT/Documentation/trace/user-stacks.rst" | sed 's/^    //'
}

# manual_command START: the same, without its prompt.
manual_command() {
	manual "$1" | sed '1s/^[#$] //'
}
