# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# Helpers for the checks of interpreters' frames.  A check runs itself in a guest, with the
# argument "guest", and then judges the recordings that this has left.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

# Those of CPython's own tests that Debian 12 has
THEIR_TESTS=/usr/lib/python3.11/test
# The guest shares this cache of tables with the host, which converts much faster.
CACHE=$BUILD/python-cache
MARKS=(-e syscalls:sys_enter_lseek --filter 'fd == 900')
export PYTHONDONTWRITEBYTECODE=1 PYTHONHASHSEED=0 PYTHONWARNINGS=ignore

# prepare NAME: enters build/NAME, and puts there what the programs need.
prepare() {
	"$ROOT/harness/deps" python
	enter "$1"
	$(cross_cc) -O2 -Wall -shared -fPIC -o libhop.so "$HERE/hop.c"
	mkdir -p "$CACHE" tests/test
	cp "$THEIR_TESTS"/test_*.py tests
	cp -r "$THEIR_TESTS"/{__init__.py,support} tests/test
}

# convert FILE...: makes the tables for these files and their libraries, on the host.
convert() {
	local libraries

	mapfile -t libraries < <(ldd "$@" 2>/dev/null | grep -oP '/\S*(?= \(0x)' | sort -u)
	perf --buildid-dir "$CACHE" sframe convert -q "$@" "${libraries[@]}"
}

# shellcheck disable=SC2120 # the arguments are optional
in_guest() {
	"$ROOT/harness/vm" --arch "$GUEST_ARCH" --timeout 3000 -- "$HERE/${0##*/}" guest "$@"
}

# record NAME ARGUMENT...: in the guest, leaves NAME.data, and in NAME.out what was printed.
record() {
	echo "# recording $1"
	perf --buildid-dir "$CACHE" record -BN -m 8M --call-graph "sframe${DEPTH:+,$DEPTH}" \
		-o /run/data "${@:2}" >"$1.out" 2>&1 || sed 's/^/# /' "$1.out"
	mv /run/data "$1.data"
}

# record_marks NAME PROGRAM NUMBER PYTHON...: the same for calls or their-tests, with NAME.log.
record_marks() {
	local last=()

	[ "$2" = calls ] || last=("$PWD/tests")
	record "$1" "${MARKS[@]}" -- "${@:4}" "$HERE/$2.py" "/run/$1.log" "$3" "${last[@]}"
	mv "/run/$1.log" .
}

# agrees MINIMUM NAME [OPTION...]: see judge.py.
agrees() {
	"$HERE/../python/judge.py" --perf "$BUILD/bin/perf" "${@:3}" "$1" "$2.log" "./$2.data"
}
