#!/bin/bash
# perf sframe: convert, dump and check give the rules of the CFI
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/sframe.sh
. "$(dirname "$0")/lib/sframe.sh"

[ "$(uname -m)" = x86_64 ] || exit 2

expected='0-1 cfa=rsp+8 ra=*(cfa-8)
1-4 cfa=rsp+16 ra=*(cfa-8) rbp=*(cfa-16)
4-5 cfa=rbp+16 ra=*(cfa-8) rbp=*(cfa-16)
5-6 cfa=rsp+8 ra=*(cfa-8)
6-13 cfa=rsp+8 ra=*(cfa-8)
13-20 cfa=rsp+70008 ra=*(cfa-8)
20-21 cfa=rsp+8 ra=*(cfa-8)
21-22 cfa=*(rbp-8) ra=*(cfa-8)
23-24 cfa=rsp+8 ra=*(cfa-8)
24-25 outermost'

echo "From .eh_frame"
build_library plain
same "$(rules plain)" "$expected"

echo "Through a file of tables"
perf sframe convert -o table plain
same "$(rules table plain)" "$expected"

echo "The coverage, and the one byte that has no rule"
read -r text _ < <(section plain .text)
gap="not covered: SFrame cannot express the rule"
same "$(perf sframe check --ranges plain)" "plain: 96.00% of 25 bytes of code covered
   96.00%         24  side table, from .eh_frame
    4.00%          1  $gap
$(printf '  %08x-%08x' $((text + 22)) $((text + 23)))  $gap"

echo "Without section headers"
cp plain headless
# Zero the ELF header's fields e_shoff, e_shnum and e_shstrndx.
for offset in {40..47} {60..63}; do
	poke headless "$offset" 0
done
same "$(rules headless plain)" "$expected"

echo "From .debug_frame, compressed or not"
build_library debug -DDEBUG_FRAME -g
same "$(rules debug)" "$expected"
same "$(perf sframe check debug | sed -n 2p)" "   96.00%         24  side table, from .debug_frame"
objcopy --compress-debug-sections=zlib debug compressed
same "$(rules compressed)" "$expected"

for id in sha1 none; do
	echo "From a separate debug file, with the build ID $id, but not from that of another build"
	build_library whole -DDEBUG_FRAME -g -Wl,--build-id=$id
	objcopy --only-keep-debug whole separate
	objcopy --strip-all --add-gnu-debuglink=separate whole stripped
	same "$(rules stripped)" "$expected"
	build_library other -DDEBUG_FRAME -g -Wl,--build-id=0x12345678
	objcopy --only-keep-debug other separate
	perf sframe check stripped >out
	grep -q '^stripped: .* of 25 bytes of code covered' out
	same "$(grep -c debug_frame out || true)" 0
done

echo "Files that are refused"
echo text >text
mkfifo fifo
for file in text fifo; do
	for command in convert dump check; do
		same "$(outcome perf sframe $command $file)" \
		     "$file: not an ELF program or library"$'\nstatus 1'
	done
done
same "$(outcome perf sframe dump --own debug)" $'debug: no SFrame table\nstatus 1'

echo "A file for another machine is refused, and its name cannot control the terminal"
cp plain $'i386\e[2J'
poke $'i386\e[2J' 18 3
same "$(outcome perf sframe check $'i386\e[2J')" \
     'i386\033[2J: not for x86-64, arm64 or s390x'$'\nstatus 1'
