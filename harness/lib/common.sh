# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# Paths and helpers shared by the harness scripts.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# The folder of the script that is running
HERE=$(cd "$(dirname -- "$0")" && pwd -P)
# The host's libraries, which the x86-64 guest uses too
LIBS=/usr/lib/x86_64-linux-gnu
# harness/vm uses another name in the guest, where a user's own makefiles may read BUILD.
: "${BUILD:=${HARNESS_BUILD:-}}"
[ "${BASE:-}" != mainline ] || : "${BUILD:=build/mainline}"
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
# Once a source is unpacked, its version decides the base.
BASE=$(cat "$BUILD/stamp/base" 2>/dev/null || echo "${BASE:-6.12}")
export BUILD BASE
PRISTINE=$BUILD/pristine
TREE=$BUILD/linux
# The base's patches, as harness/series has last put them together
PATCHES=$BUILD/patches
# The series' own files that differ from base to base
BASE_FILES=$ROOT/bases/$BASE/files
JOBS=${JOBS:-$(nproc)}
# Downloads, which every clone shares
STORE=${XDG_CACHE_HOME:-$HOME/.cache}/linux-sframe

# The top-level directories whose files are laid over the kernel's.
OVERLAY_DIRS=(Documentation arch include kernel samples tools)

# The kernel's and perf's makefiles must not see our own make's arguments.
unset MAKEFLAGS MAKELEVEL MFLAGS ARCH

# No test may depend on a debuginfod server, or tell one what it runs.
unset DEBUGINFOD_URLS

# Our perf and Debian's tools come first, ahead of version managers' shims.
PATH=$ROOT/harness/build/path:/usr/sbin:/usr/bin:/sbin:/bin:$PATH
case $HOSTTYPE in
aarch64)	PATH=$BUILD/arm64/bin:$PATH ;;
s390x)		PATH=$BUILD/s390x/bin:$PATH ;;
*)		PATH=$BUILD/bin:$PATH ;;
esac

# Let every clone share ccache's store.
export CCACHE_BASEDIR=$BUILD CCACHE_NOHASHDIR=1

die() {
	printf 'error: %s\n' "$@" >&2
	exit 1
}

# lock NAME: hold the named lock until this script exits.
lock() {
	local fd

	mkdir -p "$BUILD/lock"
	exec {fd}>"$BUILD/lock/$1"
	flock "$fd"
}

# The series' own files, by their paths in the repository
overlay_sources() {
	(cd "$ROOT" && find "${OVERLAY_DIRS[@]}" "bases/$BASE/files" -type f \
			    ! -name '*~' ! -name '*.swp' ! -name '*.pyc')
}

# The same, by their paths in the kernel
overlay_files() {
	overlay_sources | sed 's|^bases/[^/]*/files/||' | LC_ALL=C sort
}

# Our own C files that the kernel for $KARCH can have
kernel_sources() {
	overlay_files | grep -E "^(arch/$KARCH|kernel)/.*\.c\$"
}

# kernel_functions DIRECTORY: the names of the functions in those, as they were built there.
kernel_functions() {
	kernel_sources | sed '/_test\.c$/d; s/c$/o/' | (cd "$1" && xargs nm) |
		awk '$2 ~ /^[tT]$/ && $3 !~ /^(__pfx|_sub_[DI])_/ { print $3 }' | sort -u
}

# step NAME TITLE COMMAND...: run a long command with its output in
# build/log/NAME.log.  Shows progress meanwhile, and the cause if it fails.
step() {
	local log=$BUILD/log/$1.log title=$2 start=$SECONDS ticker status=0

	shift 2
	mkdir -p "$BUILD/log"
	: >"$log"
	echo "==> $title"
	progress "$log" &
	ticker=$!
	# A subshell in the background keeps errexit on inside shell functions.
	("$@") >"$log" 2>&1 </dev/null &
	# shellcheck disable=SC2064 # the pids are meant to expand now
	trap "kill_tree $ticker $!; exit 130" INT TERM
	wait $! || status=$?
	trap - INT TERM
	kill_tree "$ticker"
	wait "$ticker" 2>/dev/null || true
	[ ! -t 1 ] || printf '\r\033[K'

	if [ "$status" -ne 0 ]; then
		grep -E -m 10 -B 1 -A 4 '(error|Error|ERROR)[: ]|undefined reference|^E: ' "$log" >&2 ||
			tail -n 20 "$log" >&2
		die "$title failed; the whole log is $log"
	fi
	echo "    done in $((SECONDS - start)) s"
}

progress() {
	local start=$SECONDS

	while sleep "$([ -t 1 ] && echo 1 || echo 30)"; do
		[ ! -t 1 ] || printf '\r\033[K'
		printf '    %3d s  %.60s' $((SECONDS - start)) "$(tail -n 1 "$1" | tr -s ' ')"
		[ -t 1 ] || echo
	done
}

kill_tree() {
	local pid children

	for pid; do
		children=$(cat /proc/"$pid"/task/*/children 2>/dev/null) || true
		kill "$pid" 2>/dev/null || true
		# shellcheck disable=SC2086 # a list of pids
		kill_tree $children
	done
}

[[ $BUILD != *[[:space:]:]* ]] ||
	die "the kernel cannot be built under '$BUILD', which has a space or colon in it;" \
	    "export BUILD=<another directory> and try again"

# use_arch x86_64|arm64|s390x: sets the variables that differ by architecture.
use_arch() {
	GUEST_ARCH=$1 ARCH_BUILD=$BUILD/$1
	case $1 in
	x86_64)	KARCH=x86 KIMAGE=bzImage CROSS='' ARCH_BUILD=$BUILD ;;
	arm64)	KARCH=arm64 KIMAGE=Image CROSS=aarch64-linux-gnu- ;;
	s390x)	KARCH=s390 KIMAGE=bzImage CROSS=s390x-linux-gnu- ;;
	*)	die "'$1' is none of x86_64, arm64 and s390x" ;;
	esac
	SYSROOT=${CROSS:+$ARCH_BUILD/root}
	HEADERS=headers${CROSS:+-$GUEST_ARCH}
	# Debian 12's binutils have no SFrame for s390x, whose vDSO cannot do without.
	BINUTILS=''
	[ "$1" != s390x ] || BINUTILS=$ARCH_BUILD/toolchains/binutils-forky/
}
use_arch x86_64

# Has harness/lib/stacks.py, and the perf that it runs, find the guest's files.
use_guest_files() {
	local dir

	[ -n "$SYSROOT" ] || return 0
	export SYMFS=$ARCH_BUILD/symfs
	mkdir -p "$SYMFS"
	for dir in /*; do
		[ ! -e "$SYSROOT/usr$dir" ] && [ "$dir" != /usr ] || dir=$SYSROOT$dir
		ln -sfn "$dir" "$SYMFS/${dir##*/}"
	done
}

# The compiler for the guest's programs
cross_cc() {
	echo "${CROSS}gcc${SYSROOT:+ --sysroot=$SYSROOT}"
}

# The same, with an assembler that writes SFrame
sframe_cc() {
	echo "$(cross_cc)${BINUTILS:+ -B$BINUTILS}"
}

# kmake KERNEL ARGUMENT...: the kernel's make, for build/kernel/KERNEL.
kmake() {
	make -C "$TREE" O="$BUILD/kernel/$1" ARCH="${KARCH/x86/x86_64}" CROSS_COMPILE="$CROSS" \
		-j"$JOBS" CC="ccache ${CROSS}gcc${BINUTILS:+ -B$BINUTILS}" HOSTCC='ccache gcc' \
		LD="${BINUTILS:-$CROSS}ld" "${@:2}"
}

debian_mirror() {
	# shellcheck disable=SC2016 # for apt-get
	apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p | grep . ||
		die "apt knows no mirror of Debian 12; run 'apt-get update'"
}

# debian_apt DIRECTORY SUITE ARCH ARGUMENT...: apt-get for a release of Debian on which
# nothing is installed, with the host's mirror and its state in DIRECTORY.
debian_apt() {
	local mirror

	mirror=$(debian_mirror)
	mkdir -p "$1"/{lists,archives}/partial
	echo "deb $mirror $2 main" >"$1/sources.list"
	apt-get -y --no-install-recommends -o Dir::Etc::sourcelist="$1/sources.list" \
		-o Dir::Etc::sourceparts=- -o Dir::State::lists="$1/lists" -o Dir::Cache="$1" \
		-o Dir::State::status=/dev/null -o Dir::State::extended_states="$1/states" \
		-o APT::Architecture="$3" -o APT::Architectures::="$3" -o Debug::NoLocking=1 \
		-o APT::Sandbox::User="$(id -un)" "${@:4}"
}

# build_judge SOURCE [LIBRARY...]: builds a program that compares rules by harness/lib/rules.h,
# into the caller's $OUT.
build_judge() {
	mkdir -p "${OUT:?}"
	gcc -O2 -Wall -I"$ROOT/harness/lib" -I"$TREE/tools/include" -idirafter "$TREE/include" \
		-o "$OUT/$(basename "$1" .c)" "$1" \
		"$TREE/kernel/unwind/tables/sframe.c" -ldw -lelf "${@:2}"
}

# Builds the single-stepper harness/lib/step.c for the guest, as ./step.
build_stepper() {
	local tests=$TREE/tools/testing/selftests/unwind

	$(cross_cc) -O2 -Wall -D_GNU_SOURCE -isystem "$BUILD/kernel/$HEADERS/usr/include" -I"$tests" \
		"$ROOT/harness/lib/step.c" "$tests/common.c" -ldw -o step
}

# enter NAME: changes to build/NAME, which is emptied first.
enter() {
	rm -rf "${BUILD:?}/$1"
	mkdir -p "$BUILD/$1"
	cd "$BUILD/$1" || exit
}

# shellcheck source=harness/lib/tap.sh
. "$ROOT/harness/lib/tap.sh"
# shellcheck source=harness/lib/guest.sh
. "$ROOT/harness/lib/guest.sh"
