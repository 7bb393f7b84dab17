#!/bin/bash
# perf sframe: a damaged file gets a table or an error
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/sframe.sh
. "$(dirname "$0")/lib/sframe.sh"

TURNS=40

# roll LIMIT: sets $dice to a pseudo-random number below LIMIT.  This avoids $RANDOM, whose
# sequence differs between releases of bash.
seed=1
roll() {
	seed=$(((seed * 1103515245 + 12345) % (1 << 31)))
	dice=$(((seed >> 8) % $1))
}

# damage FILE START SIZE: changes up to six bytes in that range.
damage() {
	local count values

	roll 6
	for ((count = dice; count >= 0; count--)); do
		roll 256
		values=(0 127 255 "$dice")
		roll $((4 * $3))
		poke "$1" $(($2 + dice / 4)) "${values[dice % 4]}"
	done
}

# survives SUBCOMMAND...: runs "perf sframe SUBCOMMAND" on the file "damaged", and checks that
# perf either succeeds or prints an error, and neither crashes nor hangs.
survives() {
	local status=0

	timeout 60 perf --buildid-dir /dev/null sframe "$@" damaged >out 2>err || status=$?
	echo "$* $status" >>statuses
	[ $status = 0 ] || { same $status 1 && [ -s err ]; }
}

# Build a program with both kinds of call frame information: the C runtime's startup code has
# .eh_frame, and these options give the program's own code .debug_frame.
build_program original -g -fno-asynchronous-unwind-tables
# The parts of the file to damage, each as "OFFSET SIZE": the ELF header, the program headers, the
# section headers, and then the sections that the converter reads.
ranges=("0 64" "64 700" "$(($(stat -c %s original) - 2000)) 2000")
for name in .eh_frame .eh_frame_hdr .debug_frame .dynamic .text; do
	range=$(section original $name)
	[ -z "$range" ] || ranges+=("$range")
done

for ((turn = 0; turn < TURNS; turn++)); do
	read -r start size <<<"${ranges[turn % ${#ranges[@]}]}"
	echo "Turn $turn: within $((size)) bytes at offset $((start))"
	cp original damaged
	damage damaged "$start" "$size"
	if ((turn % 7 == 0)); then
		roll "$size"
		truncate -s $((start + dice)) damaged
	fi
	survives check --ranges
	survives dump
	# Whatever the file holds, the converter must not write a table that the kernel refuses.
	same "$(grep -c malformed err || true)" 0
done

echo "Some of the files were converted, and some were refused"
same "$(grep '^dump' statuses | sort -u | xargs)" "dump 0 dump 1"
