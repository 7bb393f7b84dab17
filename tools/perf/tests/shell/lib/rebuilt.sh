#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the tests of which file a frame is in.  Where "first" has keep(), "second" has erase().
# So it is with "bare" and "bare2", which lack build IDs.

workload=rebuilt_workload.c
# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

perf check feature -q libtraceevent || exit 2
# "perf test" has set the second, which perf-archive.sh reads.
export HOME=$dir PERF_BUILDID_DIR=$dir/.debug
subject=$dir/$'jos\xc3\xa9'/subject
mkdir "${subject%/*}"

mv "$program" first
objcopy -O binary -j .note.gnu.build-id first note
{ head -c -4 note; printf 'next'; } >note2
objcopy --redefine-sym keep=erase --update-section .note.gnu.build-id=note2 first second
objcopy -R .note.gnu.build-id first bare 2>err
objcopy -R .note.gnu.build-id second bare2 2>err

# shellcheck disable=SC2034 # for the tests
record=(perf record -q --no-bpf-event --call-graph sframe -e syscalls:sys_enter_getppid)

# The callers of getppid() in the text, in order: "3 keep 3 erase"
count_callers() {
	awk '/subject/ && /^\t/ && !seen { sub(/\+0x.*/, "", $2); print $2; seen = 1 }
	     !NF { seen = 0 }' | uniq -c | xargs
}

# callers [OPTION...]: those of a recording
callers() {
	perf script --kallsyms /dev/null --no-inline -F ip,sym,dso "$@" 2>err | count_callers
}

# Empties the build ID cache, but for the side tables.
forget() {
	rm -rf "$HOME/.debug/.build-id" "$HOME/.debug$dir"
}

# has_lines COUNT FILE
has_lines() {
	[ "$(wc -l <"$2")" -ge "$1" ]
}
