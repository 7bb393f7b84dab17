# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the checks of BPF tools, on the host and in the guest.

# shellcheck source=harness/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

HERE=$ROOT/harness/bpf
OUT=$BUILD/bpf

not() {
	! "$@"
}

# is_whole TOOL NAME LEAST: NAME.txt has at least so much, and 99% of it in whole stacks.
is_whole() {
	local all good

	read -r all good < <("$HERE/judge.py" "$1" "$2.txt" "$(<loader-base)")
	echo "# $2: $good of $all"
	((all >= $3 && 100 * good >= 99 * all))
}
