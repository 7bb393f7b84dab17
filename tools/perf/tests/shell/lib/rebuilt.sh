#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Setup for the tests that names come from the right file.  Builds two programs with the
# same code: the function that is keep() in "first" is erase() in "second".  "bare" and
# "bare2" are copies of the two without build IDs.

workload=rebuilt_workload.c
# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

perf check feature -q libtraceevent || exit 2
# Override PERF_BUILDID_DIR too: "perf test" has set it, and perf-archive.sh reads it.
export HOME=$dir PERF_BUILDID_DIR=$dir/.debug
subject=$dir/$'jos\xc3\xa9'/subject
mkdir "${subject%/*}"

mv "$program" first
objcopy -O binary -j .note.gnu.build-id first note
{ head -c -4 note; printf 'next'; } >note2
objcopy --redefine-sym keep=erase --update-section .note.gnu.build-id=note2 first second
objcopy -R .note.gnu.build-id first bare 2>err
objcopy -R .note.gnu.build-id second bare2 2>err

# shellcheck disable=SC2034 # the tests use this variable
record=(perf record -q --no-bpf-event --call-graph sframe -e syscalls:sys_enter_getppid)

# Counts consecutive callers of getppid() in the output of perf script: "3 keep 3 erase"
count_callers() {
	awk '/subject/ && /^\t/ && !seen { sub(/\+0x.*/, "", $2); print $2; seen = 1 }
	     !NF { seen = 0 }' | uniq -c | xargs
}

# callers [OPTION...]: counts the callers of getppid() in a recording.
callers() {
	perf script --kallsyms /dev/null --no-inline -F ip,sym,dso "$@" 2>err | count_callers
}

# Empties the build ID cache, except for the side tables.
forget() {
	rm -rf "$HOME/.debug/.build-id" "$HOME/.debug$dir"
}

# has_lines COUNT FILE: succeeds if FILE has at least COUNT lines.
has_lines() {
	[ "$(wc -l <"$2")" -ge "$1" ]
}
