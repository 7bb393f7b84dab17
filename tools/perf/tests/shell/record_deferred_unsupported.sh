#!/bin/bash
# Callchain deferral unsupported by the kernel
# SPDX-License-Identifier: GPL-2.0

set -eE

[ ! -e /proc/sys/kernel/unwind_user_max_depth ] || exit 2

dir=$(mktemp -d /tmp/__perf_test.deferred.XXXXX)
trap 'rm -rf "$dir"' EXIT
trap 'echo "Failed at line $LINENO"; cat "$dir/out"; exit 1' ERR

record() {
	perf record -B -e page-faults -c 1 -o "$dir/perf.data" --call-graph "$1" \
		-- touch "$dir/ran" >"$dir/out" 2>&1
}

echo "sframe fails, with the cause and the alternatives"
if record sframe; then false; fi
[ ! -e "$dir/ran" ]
grep -Eq 'CONFIG_UNWIND_USER|unwind_user_max_depth' "$dir/out"
grep -qw fp "$dir/out"
grep -qw dwarf "$dir/out"

echo "fp,defer records, and warns if it cannot defer"
record fp,defer
perf evlist -v -i "$dir/perf.data" >>"$dir/out"
grep -Eq 'Falling back to --call-graph fp|defer_callchain: 1' "$dir/out"
perf script -i "$dir/perf.data" -F ip >"$dir/out"
grep -Eq '^[[:space:]]+[0-9a-f]+$' "$dir/out"
