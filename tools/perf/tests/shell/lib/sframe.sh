#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the tests of "perf sframe": an empty directory to work in, with its own cache of tables.

set -eE -o pipefail

perf check feature -q dwarf || exit 2
for tool in cc objcopy readelf; do
	command -v $tool >/dev/null || exit 2
done

lib=$(realpath "$(dirname "$0")/lib")
dir=$(mktemp -d /tmp/__perf_test.sframe.XXXXX)
cleanup() {
	jobs -p | xargs -r kill -KILL 2>/dev/null || true
	[ -z "${instance:-}" ] || rmdir "$instance"
	rm -rf "$dir"
}
trap cleanup EXIT
trap 'echo "Failed at line $LINENO: $BASH_COMMAND"; exit 1' ERR
cd "$dir" || exit
export HOME=$dir LC_ALL=C
unset PERF_BUILDID_DIR PERF_CONFIG
exec </dev/null

# same ACTUAL EXPECTED: fails, and prints both strings, if they differ.
same() {
	[ "$1" = "$2" ] || { printf 'Got:\n%s\nExpected:\n%s\n' "$1" "$2"; false; }
}

# outcome COMMAND...: prints the command's output and errors, and then its exit status.
outcome() {
	local status=0

	"$@" 2>&1 || status=$?
	echo "status $status"
}

# build_program NAME [OPTION...]: compiles sframe_workload.c to the program NAME, which has
# neither frame pointers nor an SFrame table.
build_program() {
	cc -O2 -fomit-frame-pointer -Wl,--build-id -o "$1" "$lib/sframe_workload.c" "${@:2}"
	objcopy -R .sframe "$1" 2>/dev/null
}

# build_library NAME [OPTION...]: builds the library NAME from the x86-64 code in sframe_rules.S.
build_library() {
	cc -shared -nostdlib -Wl,--build-id,--eh-frame-hdr -o "$1" "$lib/sframe_rules.S" "${@:2}"
}

# poke FILE OFFSET VALUE: overwrites one byte.
poke() {
	printf '%b' "\\x$(printf %02x "$3")" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# section FILE NAME: prints the offset and the size of the section.
section() {
	readelf -SW "$1" | sed 's/^.*\] //' |
		awk -v name="$2" '$1 == name { print "0x" $4, "0x" $5 }'
}

# rules FILE [ORIGINAL]: prints the rules that "perf sframe dump" shows for FILE, without the
# extra table for rbx.  Addresses become offsets in .text.  If FILE does not say where .text
# starts, give the ELF file that it was made from as ORIGINAL.
rules() {
	local text range rule

	read -r text _ < <(section "${2:-$1}" .text)
	perf sframe dump "$1" | sed -n '/where rbx/,$d; /^  /p' | while read -r range rule; do
		echo "$((0x${range%-*} - text))-$((0x${range#*-} - text)) $rule"
	done
}
