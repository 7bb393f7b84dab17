# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the checks that set our perf beside other tools.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

# enter_with_workload NAME [GCC-OPTION...]: builds the program "waiting" in an empty build/NAME.
enter_with_workload() {
	enter "$1"
	gcc -O2 -fomit-frame-pointer -pthread "${@:2}" -o waiting \
		"$ROOT/tools/perf/tests/shell/lib/waiting_workload.c"
}

# frames PERF FILE: a line for each sample, with its time and the program's own frames.
# Versions of perf differ in their names for the PLT, so a frame there goes by its page offset.
frames() {
	"$1" script --force -i "$2" --no-inline --ns -F time,ip,sym,dso 2>/dev/null | awk '
		/^ *[0-9.]+: *$/ { printf "%s%s", separator, $1; separator = "\n" }
		/^\t.*\/waiting\)$/ {
			printf " %s", $2 ~ /[.@]plt|^_init$|unknown/ ? substr($1, length($1) - 2) : $2
		}
		END { print "" }' | sort
}

# has_known_callers FILE: FILE, which frames() printed for "waiting queue", has the call paths
# that are in that program's source.
has_known_callers() {
	[ "$(grep -c ' consume inner outer main' "$1")" -ge 5 ] && grep -q ' spin produce$' "$1"
}
