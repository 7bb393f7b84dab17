# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the check and the benchmark of what a recording does to others.  Runs in the guest.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

LLVM=$LIBS/libLLVM-14.so.1

# start_server COMMAND...: harness/suites/harm/server.c, as $server.  It goes on writing to fd 5.
start_server() {
	exec 5< <(exec "$@")
	server=$!
	read -r -u 5
}

# attach COMMAND...: a perf record that writes /run/data, as $recorder.  Returns once it records.
attach() {
	rm -f /run/{control,ack,data}
	mkfifo /run/{control,ack}
	exec 6<>/run/control 7<>/run/ack
	"$@" -o /run/data --control fd:6,7 >/run/log 2>&1 &
	recorder=$!
	ping_recorder
}

# Returns once the perf of "attach" is back in its main loop.
ping_recorder() {
	echo ping >&6
	read -r -u 7
}

# It ends by itself if its target does.
detach() {
	kill -TERM "$recorder" 2>/dev/null || true
	wait "$recorder" || true
}

# The pids of the server of side tables and of its workers
converters() {
	pgrep -x perf-sframe
}

# hang DIRECTORY: nothing under it answers, until fd 8 is closed.
hang() {
	exec 8<>/dev/fuse
	mount -i -t fuse -o fd=8,rootmode=40000,user_id=0,group_id=0 hung "$1"
}

unhang() {
	exec 8<&-
	umount -l "$1"
}
