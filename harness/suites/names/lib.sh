# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the checks of names.  They run natively, on recordings that are made up.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

# enter_home NAME: changes to an empty build/NAME, and keeps every cache there.
enter_home() {
	enter "$1"
	export HOME=$PWD DEBUGINFOD_CACHE_PATH=$PWD/fetched
}

# Sets DEBUGINFOD_URLS to a server that lasts as long as this script, and DEAD_URL to a
# port that refuses.  Both are on loopback.  The file "requests" lists what was asked for.
start_server() {
	local dead port

	mkdir -p served
	coproc SERVER { exec "$HERE/server" served 2>>requests; }
	read -r port dead <&"${SERVER[0]}"
	export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy='*'
	# shellcheck disable=SC2034 # the scripts that source this use it
	DEAD_URL=http://127.0.0.1:$dead
}

build_id() {
	readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'
}

# publish FILE debuginfo|executable [FILE-WHOSE-ID-IT-IS-SERVED-UNDER]
publish() {
	install -D "$1" "served/buildid/$(build_id "${3:-$1}")/$2"
}

# instructions PROGRAM [OBJDUMP-OPTION]: the address of each
instructions() {
	objdump "${2:--d}" -j .text --no-show-raw-insn "$1" | sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p'
}

# add_mini PROGRAM OUTPUT: strips it, but for MiniDebugInfo.  That is also left in "mini".
add_mini() {
	objcopy --only-keep-debug "$1" mini
	objcopy --strip-debug -R .comment -w -N 'at_*' mini
	xz -0 -k -f mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$1" "$2"
}
