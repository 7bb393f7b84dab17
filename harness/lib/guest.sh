# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for running tests in a guest.  common.sh sources this file.

# In the guest, for a check that needs samples from all over a program.  Emulated walks are slow,
# above all on a busy host, and the dearest stacks would lose most to throttling.
unthrottle() {
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
}

# print_by_program LOCK: passes on each program's lines together.
print_by_program() {
	local line section=

	while IFS= read -r line || [ -n "$line" ]; do
		if [[ $line = '# running '* ]]; then
			flock "$1" cat <<<"$section"
			section=
		fi
		section+=$line$'\n'
	done
	flock "$1" cat <<<"$section"
}

# guest_tests [VM-OPTION...] -- SUITE...: see harness/lib/guest/run-tests.  A guest keeps one
# core busy, so two share the programs between them.
guest_tests() {
	local options=() guests=() claims guest status=0

	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	cd "$BUILD" || return
	claims=$(mktemp -d -p "$BUILD" claims.XXXXXX)
	for ((guest = 0; guest < 2 && guest < JOBS; guest++)); do
		(set -o pipefail
		 "$ROOT/harness/vm" --arch "$GUEST_ARCH" "${options[@]}" -- env "CLAIMS=$claims" \
			"$ROOT/harness/lib/guest/run-tests" "$BUILD" "${ONLY:-}" "${@:2}" 2>&1 |
			print_by_program "$claims") &
		guests+=($!)
	done
	for guest in "${guests[@]}"; do
		wait "$guest" || status=$?
	done
	rm -r "$claims"
	return $status
}
