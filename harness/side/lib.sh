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

build_compare() {
	mkdir -p "$OUT"
	gcc -O2 -Wall -I"$TREE/tools/include" -idirafter "$TREE/include" -o "$OUT/compare" \
		"$HERE/compare.c" "$TREE/kernel/unwind/sframe.c" -ldw -lelf
}
