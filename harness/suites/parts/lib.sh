# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Building and testing a tree that has only some parts of the series.

# shellcheck source=harness/lib/common.sh
. "$(dirname "$0")/../../lib/common.sh"

export LC_ALL=C
SERIES=$BUILD/series
PARTS=$PATCHES

# patches_of PART: its files in the exported series, which has the order of $PARTS.
patches_of() {
	paste <(printf '%s\n' "$PARTS"/*/*.patch) <(printf '%s\n' "$SERIES"/*.patch) |
		awk -F '\t' -v part="/$1/" 'index($1, part) { print $2 }'
}

# start_tree NAME: from here on, the harness builds in build/NAME, from a pristine tree.
start_tree() {
	local source=$PRISTINE

	make -C "$ROOT" series
	export BUILD=$BUILD/$1
	# shellcheck source=harness/lib/common.sh
	. "$ROOT/harness/lib/common.sh"
	rm -rf "$BUILD"
	mkdir -p "$BUILD"
	# Hard links are safe, since git replaces a file rather than write to it.
	cp -al "$source" "$TREE"
	git init -q "$TREE"
}

# apply_part PART
apply_part() {
	local patches

	mapfile -t patches < <(patches_of "$1")
	[ ${#patches[@]} -gt 0 ] && git -C "$TREE" apply --whitespace=error "${patches[@]}"
}

# On mainline, part one leaves perf as it is.
has_our_perf() {
	[ -d "$TREE/tools/perf/util/deferred" ]
}

build_tree() {
	"$ROOT/harness/build/kernel" x86_64 && "$ROOT/harness/build/selftests" || return
	# Without the fixes, perf's jitdump.c lacks a declaration on Debian 12.
	! has_our_perf || env CFLAGS_jitdump.o=-Wno-error "$ROOT/harness/build/perf"
}

# test_tree: the tree's own selftests, and its tests in perf's suite.
test_tree() {
	"$ROOT/harness/selftests" "$BUILD/kernel/x86_64" "$BUILD/selftests/unwind"
	! has_our_perf || guest_tests -- "perf:deferred callchain"
}
