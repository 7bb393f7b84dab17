# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the checks and benchmarks of side tables, on the host and in the guest.

# shellcheck source=harness/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

HERE=$ROOT/harness/side
OUT=$BUILD/side
LIBS=/usr/lib/x86_64-linux-gnu

# build_judge NAME [LIBRARY...]
build_judge() {
	mkdir -p "$OUT"
	gcc -O2 -Wall -I"$TREE/tools/include" -idirafter "$TREE/include" -o "$OUT/$1" \
		"$HERE/$1.c" "$TREE/kernel/unwind/sframe.c" -ldw -lelf "${@:2}"
}

build_compare() {
	build_judge compare
}

# agrees FILE [MISSING [ORIGINAL]]: at each address, but for so many bytes that have no rule.
agrees() {
	local same missing

	perf sframe convert -o table "$1" &&
		read -r same missing _ wrong < <("$OUT/compare" --every "${3:-$1}" table) &&
		echo "# $1: $same bytes have libdw's rule, and $missing none" &&
		[ "$same" -gt 50 ] && [ "$wrong" = 0 ] && [ "$missing" -le "${2:-0}" ]
}
