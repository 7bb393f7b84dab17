#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A C library that registers SFrame tables.  libdw judges the stacks, by way of
# judge.c, and strace shows the system calls.  Arguments name the tests to run.

# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"
: "${tmp:?}"

PROBE='prctl\(0x53465252, 0,'
ADD='prctl\(0x53465241, '
REMOVE='prctl\(0x53465252, 0x'
QSORT="compare .*qsort[a-z_]* far_sort plugin_sort sort"
SUBJECTS=(./subject ./subject-static ./subject-static-pie)

# Thousands of dlopen() calls should not depend on a network file system.
cp plugin*.so "$tmp" || exit
PLUGIN=$tmp/plugin.so
USE=(open "$PLUGIN" sort close)

stacks() {
	./judge triggers "$@" >"$tmp/out"
}

calls() {
	strace -qq -o "$tmp/out" -e trace=prctl -e raw=prctl "$@"
}

# whole FRAMES: exactly one stack starts with FRAMES and equals libdw's.
whole() {
	[ "$(count "^same: $1 .*\|")" -eq 1 ]
}

qsort_callback_reaches_start() {
	stacks ./subject "${USE[@]}"
	whole "$QSORT $TO_START"
}

off_by_default() {
	GLIBC_TUNABLES='' stacks ./subject "${USE[@]}"
	[ "$(count "\| $QSORT $TO_START")" -eq 1 ]
	[ "$(count '^same')" -eq 0 ]
	[ "$(count ' compare .* _start \|')" -eq 0 ]
}

# With the glibc tunable off, the kernel gives the same stack if it may find the files' tables
# by itself.  So all that the tunable does is register those tables.
discovery_replaces_loader() {
	trap 'echo 0 >"$DISCOVERY"' EXIT
	echo 1 >"$DISCOVERY"
	GLIBC_TUNABLES='' stacks ./subject "${USE[@]}"
	whole "$QSORT $TO_START"
}

covers_resolvers_constructors_destructors() {
	local subject place

	for subject in "${SUBJECTS[@]}"; do
		stacks "$subject" "${USE[@]}"
		for place in {program,plugin}_{resolver,constructor} plugin_destructor; do
			whole "$place"
		done
		whole "$QSORT $TO_START"
	done
}

covers_preloaded_library() {
	stacks /usr/bin/env LD_PRELOAD="$PLUGIN" ./subject
	whole plugin_constructor
	whole "plugin_destructor .* exit"
}

covers_program_run_by_ld_so() {
	stacks "$(grep -aom 1 '/[[:graph:]]*/ld-linux-x86-64.so.2' subject)" ./subject "${USE[@]}"
	whole "$QSORT $TO_START"
}

# The namespace has its own libc but shares ld.so, which must stay registered.
covers_dlmopen() {
	stacks ./subject mopen "$PLUGIN" sort close "${USE[@]}"
	[ "$(count "^same: $QSORT $TO_START \|")" -eq 2 ]
	[ "$(count "^same: plugin_constructor .* $TO_START \|")" -eq 2 ]
}

# removes_table STEP...: ld.so must remove the plugin's table, and the call must succeed.  If
# ld.so unmapped the plugin first, the kernel would drop the table then, and answer ENOENT.
removes_table() {
	local table

	calls ./subject "$@"
	[ "$(count "^$REMOVE")" -eq 1 ]
	table=$(sed -nE "s/^$REMOVE([0-9a-f]+),.* = 0\$/\1/p" "$tmp/out")
	# The plugin has two executable segments.
	[ "$(count "^${ADD}0x$table,.* = 0\$")" -eq 2 ]
}

dlclose_removes_table() {
	removes_table "${USE[@]}"
}

failed_dlopen_removes_table() {
	removes_table fail "$tmp/plugin-unresolved.so"
}

probes_once() {
	local subject

	for subject in "${SUBJECTS[@]}"; do
		calls "$subject" "${USE[@]}" "${USE[@]}"
		[ "$(count "^$PROBE.* ENOENT")" -eq 1 ]
		[ "$(count "^$ADD")" -ge 5 ]
		[ "$(count ' = 0$')" -eq $(($(count .) - 1)) ]
	done
}

silent_on_older_kernel() {
	local subject output

	for subject in "${SUBJECTS[@]}"; do
		output=$(calls ./sandbox einval "$subject" "${USE[@]}" "${USE[@]}" 2>&1)
		[ -z "$output" ]
		[ "$(count "^$PROBE.* EINVAL")" -eq 1 ]
		[ "$(count .)" -eq 1 ]
	done
}

# errno must survive a failed probe, and also failed calls after a probe that succeeded.
keeps_errno() {
	local subject steps=(errno open "$PLUGIN" errno close errno)

	# Until the kernel has entropy, the first malloc() sets errno.
	head -c 1 /dev/random >/dev/null
	for subject in "${SUBJECTS[@]}"; do
		./sandbox einval "$subject" "${steps[@]}"
		calls -e inject=prctl:error=ENOMEM:when=2+ "$subject" "${steps[@]}"
		[ "$(count "^$ADD.* ENOMEM")" -ge 3 ]
		[ "$(count "^$REMOVE")" -eq 0 ]
	done
}

# survives_filter COMMAND...: under a seccomp filter that kills on prctl(), COMMAND must survive
# with the glibc tunable off, and die of SIGSYS with the tunable on.
survives_filter() {
	local status=0

	GLIBC_TUNABLES='' ./sandbox kill "$@"
	{ ./sandbox kill "$@"; } 2>/dev/null || status=$?
	[ "$(kill -l $status)" = SYS ]
}

default_suits_killing_filter() {
	local subject

	for subject in "${SUBJECTS[@]}"; do
		survives_filter "$subject" "${USE[@]}"
	done
}

tunable_holds_in_set_id_program() {
	install -m 2750 -g 65534 subject "$tmp/set-id"
	survives_filter "$tmp/set-id" secure "${USE[@]}" exec ./subject
}

# Two libraries whose frames differ take turns at one address.
cycles_give_no_wrong_frame_and_no_leak() {
	local files=("$PLUGIN" "$tmp/plugin-wide.so") measure before after

	# Dropping the caches runs the shrinkers, which make kfree_rcu() free its backlog.
	measure="for i in 1 2 3; do echo 2 >/proc/sys/vm/drop_caches; sleep 1; done
		awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { kb += \$2 } END { print kb }' \
			/proc/meminfo >>$tmp/memory"
	./judge clock ./subject cycle 500 "${files[@]}" shell "$measure" \
		cycle 10000 "${files[@]}" shell "$measure" >"$tmp/all"

	grep -E '\|.* cycle ' "$tmp/all" | sort -r >"$tmp/out"
	{ read -r before; read -r after; } <"$tmp/memory"
	echo "# $(count .) stacks, $(count plugin_) of them in a library:" \
	     "$(cut -d : -f 1 "$tmp/out" | uniq -c | xargs)"
	echo "# kernel memory went from $before to $after KiB"

	[ "$(count .)" -ge 200 ]
	[ "$(count plugin_)" -ge 10 ]
	[ "$(count "^same: .* $TO_START \|")" -eq "$(count .)" ]
	# 156 KiB is 16 bytes for each of the 10000 cycles.  A leaked registration would take
	# 128.
	[ $((after - before)) -lt 156 ]
}

[ $# -gt 0 ] || set -- \
	qsort_callback_reaches_start \
	off_by_default \
	discovery_replaces_loader \
	covers_resolvers_constructors_destructors \
	covers_preloaded_library \
	covers_program_run_by_ld_so \
	covers_dlmopen \
	dlclose_removes_table \
	failed_dlopen_removes_table \
	probes_once \
	silent_on_older_kernel \
	keeps_errno \
	default_suits_killing_filter \
	tunable_holds_in_set_id_program \
	cycles_give_no_wrong_frame_and_no_leak
run_tests "$@"
