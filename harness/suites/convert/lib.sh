# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the checks and benchmarks of side tables, on the host and in the guest.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

OUT=$BUILD/convert

build_compare() {
	build_judge "$ROOT/harness/suites/convert/compare.c"
}

# agrees FILE [MISSING [ORIGINAL]]: at each address, but for so many bytes that have no rule.
agrees() {
	local same missing

	perf sframe convert -o table "$1" &&
		read -r same missing _ wrong < <("$OUT/compare" --every "${3:-$1}" table) &&
		echo "# $1: $same bytes have libdw's rule, and $missing none" &&
		[ "$same" -gt 50 ] && [ "$wrong" = 0 ] && [ "$missing" -le "${2:-0}" ]
}
