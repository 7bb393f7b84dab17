# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the checks of BPF tools, on the host and in the guest.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

OUT=$BUILD/bpf

# weigh TOOL NAME: sets "all" to the weight of the stacks in NAME.txt, which is a count or a time,
# and "good" to the weight of the whole ones.
weigh() {
	local weights

	weights=$("$HERE/judge.py" "$1" "$2.txt" "$(<loader-base)") || return
	read -r all good <<<"$weights"
	echo "# $2: $good of $all"
}

# is_whole TOOL NAME MINIMUM: whole stacks have 99% of a weight of at least MINIMUM.  A BPF helper
# cannot fault, so it stops at a page that is not in memory, and it does not say why it stopped.
is_whole() {
	weigh "$1" "$2" && ((all >= $3 && 100 * good >= 99 * all))
}

# is_mostly_cut TOOL NAME MINIMUM: whole stacks have under half of a weight of at least MINIMUM.
is_mostly_cut() {
	weigh "$1" "$2" && ((all >= $3 && 2 * good < all))
}
