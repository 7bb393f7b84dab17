# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the checks of every kind of frame, on the host and in the guest.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

OUT=$BUILD/frames
SYSTEM_LIBS=("$LIBS"/{ld-linux-x86-64.so.2,libc.so.6,libm.so.6,libgcc_s.so.1,libstdc++.so.6})

# The ways to build kinds.c.  Those whose names start with "own" get no side table.
declare -A BUILDS=(
	[pie]=""
	[no-pie]="-fno-PIE -no-pie"
	[static]="-static"
	[static-pie]="-static-pie"
	[cet]="-fcf-protection -Wl,-z,ibtplt"
	[lld]="-fuse-ld=lld"
	[mold]="-fuse-ld=mold"
	[gold]="-fuse-ld=gold"
	[gc-sections]="-ffunction-sections -Wl,--gc-sections"
	[no-eh-frame-hdr]="-Wl,--no-eh-frame-hdr"
	[debug-frame]="-g -fno-asynchronous-unwind-tables"
	[no-cfi]="-fno-asynchronous-unwind-tables"
	[musl]="-DMUSL"
	[musl-static]="-DMUSL -static"
	[own-2.40]="-Wa,--gsframe"
	[own-2.40-no-pie]="-Wa,--gsframe -fno-PIE -no-pie"
	[own-2.46]="-Wa,--gsframe"
	[own-2.46-cet]="-Wa,--gsframe -fcf-protection -Wl,-z,ibtplt"
	[own-2.46-gc-sections]="-Wa,--gsframe -ffunction-sections -Wl,--gc-sections"
)

# kinds_of BUILD: those that it can run.
kinds_of() {
	echo deep large signal stack_above stack_below vdso plt realigned last_call longjmp cold \
		vfork thread no_cfi
	[[ $1 = musl* ]] || echo fiber
	# The C++ runtime finds its tables through that header.
	[[ $1 = musl* || $1 = no-eh-frame-hdr ]] || echo throw
	[[ $1 = *static* ]] || echo reuse
}

# build_kinds BUILD: into $OUT/BUILD/kinds.
build_kinds() {
	local cc=(gcc) shared=() inputs=("$HERE/kinds.c" "$HERE/by-hand.S") flags flag

	mkdir -p "$OUT/$1"
	cd "$OUT/$1"
	read -ra flags <<<"-O2 -Wall -fomit-frame-pointer -D_GNU_SOURCE -Wl,-z,lazy ${BUILDS[$1]}"
	[[ $1 != musl* ]] || cc=(musl-gcc)
	[[ $1 != own-2.46* ]] ||
		cc+=("-B$BUILD/toolchains/binutils-2.46.1/" "-Wl,--allow-shlib-undefined")

	if [[ $1 = *static* ]]; then
		inputs+=(-DSTATIC "$HERE/library.c")
	else
		for flag in "${flags[@]}"; do
			[[ $flag = *-[pP][iI][eE] ]] || shared+=("$flag")
		done
		shared+=(-fPIC -shared "$HERE/library.c")
		"${cc[@]}" "${shared[@]}" -o library.so
		"${cc[@]}" "${shared[@]}" -DFRAME=200 -o plugin-small.so
		"${cc[@]}" "${shared[@]}" -DFRAME=2000 -o plugin-big.so
		inputs+=(-L. -l:library.so "-Wl,-rpath,$PWD")
	fi
	[[ $1 = musl* ]] || inputs+=("$HERE/throw.cc" -lstdc++)
	"${cc[@]}" "${flags[@]}" "${inputs[@]}" -o kinds
}

# with_tables BUILD COMMAND...: in the guest, with the side tables that the build is to have.
with_tables() {
	if [[ $1 = own* ]]; then
		perf sframe load -q "${SYSTEM_LIBS[@]}" -- "${@:2}"
	else
		"${@:2}"
	fi
}
